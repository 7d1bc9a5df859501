#include "client/mesh/assimp_reader.h"

#include <optional>

#include "client/mesh/assimp_scene.h"
#include "status_macros.h"

namespace spindrift::client {

absl::StatusOr<PolygonMesh> ReadWithAssimp(const std::string& path, std::string bytes,
                                           const FileFinder& find) {
  Assimp::Importer importer;
  ASSIGN_OR_RETURN(const aiScene* scene, Import(path, std::move(bytes), find, false, importer));
  return Pose(*scene, nullptr, 0).Flatten();
}

struct Animation::File {
  Assimp::Importer importer;
  std::optional<Clip> clip;
};

absl::StatusOr<Animation> Animation::Open(const std::string& path, std::string bytes,
                                          const std::string& name, const FileFinder& find) {
  const auto file = std::make_shared<File>();
  ASSIGN_OR_RETURN(const aiScene* scene,
                   Import(path, std::move(bytes), find, true, file->importer));
  ASSIGN_OR_RETURN(file->clip, FindClip(*scene, name));
  Animation animation;
  animation.file_ = file;
  return animation;
}

double Animation::seconds() const { return file_->clip->seconds(); }

absl::StatusOr<PolygonMesh> Animation::At(double seconds) const {
  return Pose(*file_->importer.GetScene(), &*file_->clip, seconds).Flatten();
}

}  // namespace spindrift::client
