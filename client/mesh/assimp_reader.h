// glTF and FBX, with node transforms applied, in metres and with y up. Errors are as a reader's.
#pragma once

#include <memory>

#include "client/mesh/polygon_mesh.h"

namespace spindrift::client {

// As modelled, without its skeleton.
absl::StatusOr<PolygonMesh> ReadWithAssimp(const std::string& path, std::string bytes,
                                           const FileFinder& find);

// One of a file's animations: of its nodes, its skins and its morph targets.
class Animation {
 public:
  // `name` may also be an index.
  static absl::StatusOr<Animation> Open(const std::string& path, std::string bytes,
                                        const std::string& name, const FileFinder& find);

  // From its first key to its last.
  double seconds() const;
  // Its faces are the same at every time.
  absl::StatusOr<PolygonMesh> At(double seconds) const;

 private:
  struct File;
  std::shared_ptr<const File> file_;
};

}  // namespace spindrift::client
