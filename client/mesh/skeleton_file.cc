#include "client/mesh/skeleton_file.h"

#include <cmath>
#include <set>

#include <absl/strings/ascii.h>

#include "client/mesh/assimp_scene.h"
#include "client/mesh/mesh_file.h"
#include "proto/files/file.h"
#include "proto/rpc/protocol.h"
#include "proto/rpc/status.h"

namespace spindrift::client {
namespace {

constexpr double kKeysPerSecond = 60;
constexpr double kMaxKeys = 5e6;

void AddMatrix(const Matrix& matrix, google::protobuf::RepeatedField<double>& values) {
  for (int i = 0; i < 12; ++i) values.Add(matrix[i % 3][i / 3]);
}

// The bones are the nodes that influence the skin, and the nodes between those.
class Rig {
 public:
  explicit Rig(const aiScene& scene) : scene_(scene), rest_(scene, nullptr, 0) {
    std::set<std::string> skinned;
    for (const aiMesh* mesh : std::span(scene.mMeshes, scene.mNumMeshes)) {
      for (const aiBone* bone : std::span(mesh->mBones, mesh->mNumBones))
        skinned.insert(bone->mName.C_Str());
    }
    std::set<const aiNode*> above;
    for (const Pose::PosedNode& posed_node : rest_.nodes()) {
      for (const aiNode* node = posed_node.node;
           node != nullptr && skinned.contains(posed_node.node->mName.C_Str());
           node = node->mParent)
        above.insert(node);
    }
    for (size_t i = 0; i < rest_.nodes().size(); ++i) {
      const aiNode* node = rest_.nodes()[i].node;
      const std::string name = node->mName.C_Str();
      const int32_t parent = numbers_.contains(node->mParent) ? numbers_[node->mParent] : -1;
      // Assimp splits an FBX node into several helper nodes, which are not bones.
      const bool is_between =
          parent >= 0 && above.contains(node) && name.find("$AssimpFbx$") == std::string::npos;
      numbers_[node] = parent;
      if (!skinned.contains(name) && !is_between) continue;
      by_name_.emplace(name, numbers_[node] = skeleton_.bones_size());
      node_indices_.push_back(i);
      v1::Skeleton::Bone& bone = *skeleton_.add_bones();
      bone.set_name(name);
      bone.set_parent(parent);
      AddMatrix(rest_.nodes()[i].posed, *bone.mutable_rest());
    }
  }

  // `clip` may be null.
  absl::StatusOr<v1::Skeleton> Read(const Clip* clip) {
    if (node_indices_.empty())
      return MeshError(0, "the file has no skin; export the mesh with its skeleton and weights");
    const double seconds = clip != nullptr ? clip->seconds() : 0;
    const double spans = std::ceil(seconds * kKeysPerSecond - 1e-3);
    if (!((spans + 1) * static_cast<double>(node_indices_.size()) <= kMaxKeys))
      return MeshError(0, "the animation is too long for so many bones");
    skeleton_.set_version(1);
    skeleton_.set_seconds(seconds);
    for (int key = 0; key <= spans; ++key) {
      const Pose now(scene_, clip, seconds * key / std::max(spans, 1.0));
      for (int i = 0; i < skeleton_.bones_size(); ++i) {
        Matrix from_rest = rest_.nodes()[node_indices_[i]].posed;
        AddMatrix(now.nodes()[node_indices_[i]].posed * from_rest.Inverse(),
                  *skeleton_.mutable_bones(i)->mutable_moves());
      }
    }
    RETURN_IF_ERROR(AddSkin());
    return skeleton_;
  }

 private:
  using Influences = std::vector<std::pair<float, int32_t>>;

  // A mesh without weights follows the bone that it is parented to. If there is no such bone, the
  // mesh is not part of the character.
  absl::Status AddSkin() {
    PolygonMesh polygons;
    std::vector<Influences> influences;
    for (const Pose::PosedNode& posed_node : rest_.nodes()) {
      for (const unsigned index :
           std::span(posed_node.node->mMeshes, posed_node.node->mNumMeshes)) {
        const aiMesh& mesh = *scene_.mMeshes[index];
        if (!mesh.HasBones() && numbers_[posed_node.node] < 0) continue;
        const size_t first = influences.size();
        RETURN_IF_ERROR(rest_.Add(posed_node, mesh, /*is_skinned=*/true, polygons));
        influences.resize(polygons.vertices.size(), {{0, std::max(numbers_[posed_node.node], 0)}});
        for (const aiBone* bone : std::span(mesh.mBones, mesh.mNumBones)) {
          const auto number = by_name_.find(bone->mName.C_Str());
          for (const aiVertexWeight& influence :
               std::span(bone->mWeights, number == by_name_.end() ? 0 : bone->mNumWeights)) {
            if (influence.mWeight > 0)
              influences[first + influence.mVertexId].emplace_back(influence.mWeight,
                                                                   number->second);
          }
        }
      }
    }
    ASSIGN_OR_RETURN(const Triangulation triangulation,
                     Triangulation::Make(polygons, /*with_shading=*/false));
    *skeleton_.mutable_skin() = triangulation.mesh();
    for (const uint32_t vertex : triangulation.used()) AddWeights(influences[vertex]);
    return absl::OkStatus();
  }

  void AddWeights(Influences influences) {
    std::sort(influences.begin(), influences.end(), std::greater());
    if (influences[0].first == 0) influences[0].first = 1;
    influences.resize(4, {0, influences[0].second});
    const float total =
        influences[0].first + influences[1].first + influences[2].first + influences[3].first;
    for (const auto& [weight, bone] : influences) {
      skeleton_.add_vertex_bones(bone);
      skeleton_.add_vertex_weights(weight / total);
    }
  }

  const aiScene& scene_;
  const Pose rest_;
  // Maps each node to its bone, or else to its nearest ancestor's bone, or else to -1.
  std::map<const aiNode*, int32_t> numbers_;
  std::map<std::string, int32_t> by_name_;
  // Each bone's index in Pose::nodes.
  std::vector<size_t> node_indices_;
  v1::Skeleton skeleton_;
};

absl::StatusOr<v1::Skeleton> ParseSkeleton(const v1::Ragdoll& ragdoll,
                                           const std::filesystem::path& path, std::string bytes,
                                           const FileFinder& find) {
  const std::string extension = absl::AsciiStrToLower(path.extension().string());
  if (extension == ".skeleton") {
    v1::Skeleton skeleton;
    if (ragdoll.has_animation())
      return MeshError(0, "a .skeleton has its animation in it; leave out \"animation\"");
    if (!skeleton.ParseFromString(bytes) || !skeleton.has_skin())
      return MeshError(0, "the file is damaged or cut short");
    return skeleton;
  }
  if (extension != ".gltf" && extension != ".glb" && extension != ".fbx")
    return MeshError(0, "only glTF and FBX files have skeletons");
  Assimp::Importer importer;
  ASSIGN_OR_RETURN(const aiScene* scene,
                   Import(path, std::move(bytes), find, ragdoll.has_animation(), importer));
  if (!ragdoll.has_animation()) return Rig(*scene).Read(nullptr);
  ASSIGN_OR_RETURN(const Clip clip, FindClip(*scene, ragdoll.animation()));
  return Rig(*scene).Read(&clip);
}

}  // namespace

absl::StatusOr<v1::Skeleton> ReadSkeleton(const v1::Ragdoll& ragdoll,
                                          const std::filesystem::path& folder,
                                          const FileFinder& find) {
  const std::filesystem::path path = folder / ragdoll.file();
  ASSIGN_OR_RETURN(const std::filesystem::path found, find(path));
  ASSIGN_OR_RETURN(std::string bytes, wire::ReadFile(found, wire::kMaxAssetBytes));
  absl::StatusOr<v1::Skeleton> skeleton = ParseSkeleton(ragdoll, path, std::move(bytes), find);
  if (skeleton.ok()) return skeleton;
  return wire::Prefixed(path.string(), skeleton.status());
}

}  // namespace spindrift::client
