#pragma once

#include <filesystem>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "client/mesh/polygon_mesh.h"
#include "spindrift/v1/scene.pb.h"

namespace spindrift::client {

// Reads an OBJ, STL, PLY, glTF or FBX file, chosen by its extension. Errors name the file.
absl::StatusOr<PolygonMesh> ReadPolygons(const std::filesystem::path& path, const FileFinder& find);

// One way to cut a mesh's faces into triangles, which then serves for all its later forms. Vertices
// that no face uses are left out.
class Triangulation {
 public:
  // `with_looks` keeps the colours and UVs. Errors are as a reader's.
  static absl::StatusOr<Triangulation> Make(const PolygonMesh& polygons, bool with_looks);

  const v1::TriangleMesh& mesh() const { return mesh_; }
  // The polygons' number for each of its vertices.
  const std::vector<uint32_t>& used() const { return used_; }
  // The vertices alone, of the same polygons in another form.
  absl::StatusOr<v1::TriangleMesh> Later(const std::vector<Point>& vertices) const;

 private:
  v1::TriangleMesh mesh_;
  std::vector<uint32_t> used_;
};

// The two together.
absl::StatusOr<v1::TriangleMesh> ReadMesh(const std::filesystem::path& path,
                                          const FileFinder& find = AsNamed,
                                          bool with_looks = false);

}  // namespace spindrift::client
