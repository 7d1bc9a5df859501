#include "gpu/model/rigid/skeleton.h"

#include <algorithm>

#include "gpu/model/tuning/rigid.h"

namespace spindrift {
namespace {

// Returns, for each bone, the points that its hull must enclose.
std::vector<std::vector<Vec3d>> PointsByBone(const Skeleton& skeleton) {
  std::vector<std::vector<Vec3d>> points(skeleton.bones.size());
  for (size_t i = 0; i < skeleton.skin_weights.size(); ++i) {
    const Skeleton::SkinWeights& influences = skeleton.skin_weights[i];
    for (int n = 0; n == 0 || (n < 4 && influences.weights[n] >= kMinHullSkinWeight); ++n)
      points[influences.bones[n]].push_back(skeleton.skin.vertices[i]);
  }
  // A coarse skin may have only a flat ring of vertices round a bone. The bone's two ends give its
  // hull a volume.
  std::vector<std::vector<Vec3d>> with_ends = points;
  for (size_t i = 0; i < points.size(); ++i) {
    const Skeleton::Bone& bone = skeleton.bones[i];
    if (points[i].empty() || bone.parent < 0 || points[bone.parent].empty()) continue;
    with_ends[i].push_back(bone.rest.offset);
    with_ends[bone.parent].push_back(bone.rest.offset);
  }
  return with_ends;
}

double VolumeOf(const std::vector<Vec3d>& points) {
  const std::optional<Hull> hull = points.size() < 4 ? std::nullopt : HullOf(points);
  return hull ? hull->Volume() : 0;
}

}  // namespace

Affine Skeleton::SkinningMatrixAt(int32_t bone, double time) const {
  const std::vector<Affine>& skinning_matrices = bones[bone].skinning_matrices;
  if (skinning_matrices.size() == 1 || time <= 0) return skinning_matrices[0];
  double phase = time / seconds;
  phase = loops ? phase - static_cast<double>(static_cast<int64_t>(phase)) : Min(phase, 1.0);
  const double sample = phase * static_cast<double>(skinning_matrices.size() - 1);
  const size_t key = Min(static_cast<size_t>(sample), skinning_matrices.size() - 2);
  const Affine& from = skinning_matrices[key];
  const Affine& to = skinning_matrices[key + 1];
  const double fraction = sample - static_cast<double>(key);
  return {Mix(from.x, to.x, fraction), Mix(from.y, to.y, fraction), Mix(from.z, to.z, fraction),
          Mix(from.offset, to.offset, fraction)};
}

std::vector<Hull> Skeleton::SplitIntoParts(double min_volume_fraction) {
  const std::vector<std::vector<Vec3d>> points = PointsByBone(*this);
  std::vector<double> volumes;
  double total = 0;
  for (const std::vector<Vec3d>& bone_points : points)
    total += volumes.emplace_back(VolumeOf(bone_points));
  if (total == 0) return {};
  const double min_volume = Min(min_volume_fraction * total, std::ranges::max(volumes));
  for (int32_t i = 0; i < std::ssize(bones); ++i) {
    Bone& bone = bones[i];
    bone.part = bone.parent < 0 ? kNoIndex : bones[bone.parent].part;
    if (volumes[i] < min_volume) continue;
    // If the root bone has no skin, the limbs under it hang from the first of them.
    parts.push_back({i, parts.empty() ? kNoIndex : Max(bone.part, 0), {}});
    bone.part = static_cast<int32_t>(parts.size() - 1);
  }
  std::vector<std::vector<Vec3d>> joined(parts.size());
  for (size_t i = 0; i < bones.size(); ++i) {
    bones[i].part = Max(bones[i].part, 0);
    std::ranges::copy(points[i], std::back_inserter(joined[bones[i].part]));
  }
  std::vector<Hull> hulls;
  for (size_t i = 0; i < parts.size(); ++i) {
    std::optional<Hull> hull = HullOf(joined[i]);
    if (!hull) return {};
    parts[i].centre = hulls.emplace_back(*std::move(hull)).Centre();
  }
  return hulls;
}

}  // namespace spindrift
