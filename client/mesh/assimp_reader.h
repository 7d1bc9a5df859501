// Reads glTF and FBX, with node transforms applied, in metres and with y up. Errors have the form
// of MeshError.
#pragma once

#include <memory>

#include "client/mesh/polygon_mesh.h"

namespace spindrift::client {

// Returns the mesh in its rest pose, without skinning.
absl::StatusOr<PolygonMesh> ReadWithAssimp(const std::string& path, std::string bytes,
                                           const FileFinder& find);

// One of a file's animations, which may move its nodes, its skins and its morph targets.
class Animation {
 public:
  // `name` may also be an index.
  static absl::StatusOr<Animation> Open(const std::string& path, std::string bytes,
                                        const std::string& name, const FileFinder& find);

  // The time from the first keyframe to the last.
  double seconds() const;
  // The faces are the same at every time.
  absl::StatusOr<PolygonMesh> At(double seconds) const;

 private:
  struct File;
  std::shared_ptr<const File> file_;
};

}  // namespace spindrift::client
