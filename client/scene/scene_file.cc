#include "client/scene/scene_file.h"

#include "client/mesh/mesh_file.h"
#include "client/scene/overrides.h"
#include "proto/files/file.h"
#include "proto/files/sha256.h"
#include "proto/rpc/protocol.h"
#include "proto/scene/scene_error.h"
#include "proto/scene/scene_rules.h"

namespace spindrift::client {

absl::StatusOr<SceneFile> SceneFile::Load(const std::filesystem::path& path,
                                          const std::vector<std::string>& overrides) {
  absl::StatusOr<std::string> text = wire::ReadFile(path, wire::kMostSceneBytes);
  if (!text.ok()) return absl::InvalidArgumentError(text.status().message());
  return Parse(*std::move(text), path, overrides);
}

absl::StatusOr<SceneFile> SceneFile::Parse(std::string text, const std::filesystem::path& path,
                                           const std::vector<std::string>& overrides) {
  ASSIGN_OR_RETURN(NodePointer root, ParseTree(std::move(text), path.string()));
  for (const std::string& assignment : overrides) {
    ASSIGN_OR_RETURN(root, ApplyOverride(root, assignment));
  }
  SceneFile file;
  ASSIGN_OR_RETURN(const std::vector<MeshUse> meshes, BindScene(*root, file.scene_, file.places_));
  RETURN_IF_ERROR(file.Locate(wire::CheckRules(file.scene_)));
  RETURN_IF_ERROR(file.LoadMeshes(meshes, path.parent_path()));
  return file;
}

absl::Status SceneFile::LoadMeshes(const std::vector<MeshUse>& uses,
                                   const std::filesystem::path& folder) {
  std::map<std::string, std::string> hashes;
  for (const MeshUse& use : uses) {
    std::string& hash = hashes[use.shape->file()];
    if (hash.empty()) {
      const absl::StatusOr<v1::TriangleMesh> mesh = ReadMesh(folder / use.shape->file());
      if (!mesh.ok()) return use.place.Error(std::string(mesh.status().message()));
      if (mesh->ByteSizeLong() > wire::kMostAssetBytes) {
        return use.place.Error("as an asset, the mesh is over the limit of 1 GiB");
      }
      std::string bytes = mesh->SerializeAsString();
      hash = wire::Sha256().Add(bytes).Finish();
      assets_[hash] = std::move(bytes);
    }
    use.shape->set_asset(hash);
  }
  return absl::OkStatus();
}

absl::Status SceneFile::Locate(const absl::Status& error) const {
  std::string path = wire::ScenePathOf(error);
  if (path.empty()) return error;
  // A value that was left at its default has no place; the nearest thing around it does.
  while (!places_.contains(path)) {
    const size_t cut = path.find_last_of(".[");
    path.resize(cut == std::string::npos ? 0 : cut);
  }
  return places_.at(path).Error(std::string(error.message()));
}

}  // namespace spindrift::client
