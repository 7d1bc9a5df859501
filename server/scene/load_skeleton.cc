#include "server/scene/load_skeleton.h"

#include <absl/strings/str_join.h>

#include "proto/rpc/utf8.h"

namespace spindrift::server {
namespace {

using Numbers = google::protobuf::RepeatedField<double>;
using wire::ScenePath;

constexpr int kMaxBones = 4096;

Vec3d VectorFrom(const Numbers& values, int first) {
  return {values[first], values[first + 1], values[first + 2]};
}

Affine MatrixFrom(const Numbers& values, int first) {
  return {VectorFrom(values, first), VectorFrom(values, first + 3), VectorFrom(values, first + 6),
          VectorFrom(values, first + 9)};
}

bool AreInRange(const Numbers& values) {
  return std::ranges::all_of(values, [](double value) { return Abs(value) < 1e9; });
}

bool IsWellFormed(const v1::Skeleton& message) {
  const v1::TriangleMesh& skin = message.skin();
  const int vertices = skin.vertices_size() / 3;
  for (int i = 0; i < message.bones_size(); ++i) {
    const v1::Skeleton::Bone& bone = message.bones(i);
    if (bone.parent() < -1 || bone.parent() >= i || bone.rest_size() != 12 ||
        bone.moves().empty() || bone.moves_size() % 12 != 0 ||
        bone.moves_size() != message.bones(0).moves_size() || !AreInRange(bone.rest()) ||
        !AreInRange(bone.moves()) ||
        (bone.moves_size() > 12 && !(message.seconds() > 1e-6 && message.seconds() < 1e9)) ||
        !wire::IsUtf8(bone.name()))
      return false;
  }
  return !message.bones().empty() && skin.vertices_size() % 3 == 0 &&
         skin.triangles_size() % 3 == 0 && AreInRange(skin.vertices()) &&
         message.vertex_bones_size() == 4 * vertices &&
         message.vertex_weights_size() == 4 * vertices &&
         std::ranges::all_of(
             skin.triangles(),
             [&](uint32_t vertex) { return vertex < static_cast<uint32_t>(vertices); }) &&
         std::ranges::all_of(
             message.vertex_bones(),
             [&](int32_t bone) { return bone >= 0 && bone < message.bones_size(); }) &&
         std::ranges::all_of(message.vertex_weights(),
                             [](float weight) { return weight >= 0 && weight <= 1; });
}

}  // namespace

absl::StatusOr<Skeleton> LoadSkeleton(const v1::Ragdoll& ragdoll, const AssetStore& assets,
                                      const ScenePath& path) {
  v1::Skeleton message;
  if (!ragdoll.has_asset()) return path.Error(ragdoll.has_file() ? kNoFiles : "needs \"file\"");
  RETURN_IF_ERROR(ParseAsset(ragdoll.asset(), assets, path, message));
  if (message.version() > 1) return path.Error("has a skeleton from a later release");
  if (!IsWellFormed(message)) return path.Error("has an asset that is not a Skeleton");
  if (message.bones_size() > kMaxBones) return path.Error("is over the limit of 4096 bones");
  Skeleton skeleton{.seconds = message.seconds()};
  for (const v1::Skeleton::Bone& source : message.bones()) {
    Skeleton::Bone& bone = skeleton.bones.emplace_back(
        Skeleton::Bone{source.name(), source.parent(), MatrixFrom(source.rest(), 0)});
    for (int i = 0; i < source.moves_size(); i += 12)
      bone.skinning_matrices.push_back(MatrixFrom(source.moves(), i));
  }
  const v1::TriangleMesh& skin = message.skin();
  for (int i = 0; i < skin.vertices_size() / 3; ++i) {
    skeleton.skin.vertices.push_back(VectorFrom(skin.vertices(), 3 * i));
    Skeleton::SkinWeights& influences = skeleton.skin_weights.emplace_back();
    std::copy_n(&message.vertex_bones()[4 * i], 4, influences.bones.begin());
    std::copy_n(&message.vertex_weights()[4 * i], 4, influences.weights.begin());
  }
  skeleton.skin.faces.resize(skin.triangles_size() / 3);
  for (int i = 0; i < skin.triangles_size(); ++i)
    skeleton.skin.faces[i / 3][i % 3] = static_cast<int32_t>(skin.triangles(i));
  return skeleton;
}

absl::StatusOr<int32_t> FindBone(const Skeleton& skeleton, const std::string& name,
                                 const ScenePath& path) {
  const auto found = std::ranges::find(skeleton.bones, name, &Skeleton::Bone::name);
  if (found != skeleton.bones.end()) return static_cast<int32_t>(found - skeleton.bones.begin());
  const std::string names =
      absl::StrJoin(skeleton.bones, ", ",
                    [](std::string* out, const Skeleton::Bone& bone) { *out += bone.name; });
  return path.Error("names the bone \"" + name + "\"; there are " + names.substr(0, 2000));
}

}  // namespace spindrift::server
