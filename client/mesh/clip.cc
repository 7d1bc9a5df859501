#include "client/mesh/clip.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace spindrift::client {
namespace {

using Quaternion = aiQuaterniont<double>;
using Vector = aiVector3t<double>;

// Assimp's own assumption for a file that gives no rate.
constexpr double kDefaultTicksPerSecond = 25;
// This resolves an arc to about 1e-12 of its length.
constexpr int kSlerpHalvings = 40;

template <class Key>
struct KeyInterval {
  const Key& before;
  const Key& after;
  double fraction;
};

// `count` must be at least one.
template <class Key>
KeyInterval<Key> Locate(const Key* first, unsigned count, double tick) {
  const Key* next = std::upper_bound(first, first + count, tick,
                                     [](double t, const Key& key) { return t < key.mTime; });
  if (next == first) return {*first, *first, 0};
  if (next == first + count) return {next[-1], next[-1], 0};
  return {next[-1], *next, (tick - next[-1].mTime) / (next->mTime - next[-1].mTime)};
}

Vector VectorAt(const aiVectorKey* keys, unsigned count, double tick, const aiVector3D& otherwise) {
  if (count == 0) return otherwise;
  const auto [before, after, fraction] = Locate(keys, count, tick);
  return Vector(before.mValue) * (1 - fraction) + Vector(after.mValue) * fraction;
}

Quaternion ToDouble(const aiQuaternion& q) { return Quaternion(q.w, q.x, q.y, q.z).Normalize(); }

// Interpolates at a constant angular speed by bisecting the arc. It avoids trigonometry because
// libm's last bits differ between machines, and those of square roots do not.
Quaternion Slerp(Quaternion from, Quaternion to, double fraction) {
  if (from.w * to.w + from.x * to.x + from.y * to.y + from.z * to.z < 0)
    to = {-to.w, -to.x, -to.y, -to.z};
  for (int halving = 0; halving < kSlerpHalvings && fraction > 0; ++halving) {
    const bool is_late = fraction >= 0.5;
    (is_late ? from : to) =
        Quaternion(from.w + to.w, from.x + to.x, from.y + to.y, from.z + to.z).Normalize();
    fraction = 2 * fraction - (is_late ? 1 : 0);
  }
  return from;
}

}  // namespace

Clip::Clip(const aiAnimation& animation)
    : ticks_per_second_(animation.mTicksPerSecond > 0 ? animation.mTicksPerSecond
                                                      : kDefaultTicksPerSecond) {
  std::vector<double> ends;
  const auto note = [&](const auto* keys, unsigned count) {
    if (count > 0) ends.insert(ends.end(), {keys[0].mTime, keys[count - 1].mTime});
  };
  for (const aiNodeAnim* channel : std::span(animation.mChannels, animation.mNumChannels)) {
    nodes_[channel->mNodeName.C_Str()] = channel;
    // Assimp adds a single keyframe at time zero for a property that is not animated.
    if (channel->mNumPositionKeys > 1) note(channel->mPositionKeys, channel->mNumPositionKeys);
    if (channel->mNumRotationKeys > 1) note(channel->mRotationKeys, channel->mNumRotationKeys);
    if (channel->mNumScalingKeys > 1) note(channel->mScalingKeys, channel->mNumScalingKeys);
  }
  for (const aiMeshMorphAnim* channel :
       std::span(animation.mMorphMeshChannels, animation.mNumMorphMeshChannels)) {
    // In an FBX, the channel's name is the node's name, a star and a number.
    const std::string name = channel->mName.C_Str();
    if (channel->mNumKeys > 0) morphs_[name] = morphs_[name.substr(0, name.rfind('*'))] = channel;
    note(channel->mKeys, channel->mNumKeys);
  }
  if (ends.empty()) return;
  first_tick_ = std::ranges::min(ends);
  last_tick_ = std::ranges::max(ends);
}

Matrix Clip::TransformOf(const aiNode& node, double seconds) const {
  const auto found = nodes_.find(node.mName.C_Str());
  if (found == nodes_.end()) return node.mTransformation;
  const aiNodeAnim& keys = *found->second;
  const double tick = first_tick_ + seconds * ticks_per_second_;
  aiVector3D scale;
  aiQuaternion rotation;
  aiVector3D position;
  node.mTransformation.Decompose(scale, rotation, position);
  Quaternion interpolated = ToDouble(rotation);
  if (keys.mNumRotationKeys > 0) {
    const auto [before, after, fraction] = Locate(keys.mRotationKeys, keys.mNumRotationKeys, tick);
    interpolated = Slerp(ToDouble(before.mValue), ToDouble(after.mValue), fraction);
  }
  Matrix scaling;
  Matrix translation;
  return Matrix::Translation(VectorAt(keys.mPositionKeys, keys.mNumPositionKeys, tick, position),
                             translation) *
         Matrix(interpolated.GetMatrix()) *
         Matrix::Scaling(VectorAt(keys.mScalingKeys, keys.mNumScalingKeys, tick, scale), scaling);
}

std::vector<double> Clip::WeightsOf(const aiNode& node, const aiMesh& mesh, double seconds) const {
  std::vector<double> weights(mesh.mNumAnimMeshes);
  auto found = morphs_.find(node.mName.C_Str());
  if (found == morphs_.end()) found = morphs_.find(mesh.mName.C_Str());
  if (found == morphs_.end()) return weights;
  const auto [before, after, fraction] = Locate(found->second->mKeys, found->second->mNumKeys,
                                                first_tick_ + seconds * ticks_per_second_);
  for (const auto& [key, part] : {std::pair(&before, 1 - fraction), std::pair(&after, fraction)}) {
    for (unsigned i = 0; i < key->mNumValuesAndWeights; ++i) {
      if (key->mValues[i] < weights.size()) weights[key->mValues[i]] += part * key->mWeights[i];
    }
  }
  return weights;
}

}  // namespace spindrift::client
