#include "client/mesh/mesh_file.h"

#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "client/mesh/triangulate.h"
#include "proto/files/file.h"
#include "proto/rpc/protocol.h"

namespace spindrift::client {
namespace {

absl::StatusOr<PolygonMesh> Parse(const std::filesystem::path& path, std::string bytes,
                                  const FileFinder& find) {
  const std::string extension = absl::AsciiStrToLower(path.extension().string());
  if (bytes.empty()) return MeshError(0, "the file is empty");
  if (extension == ".obj") return ReadObj(std::move(bytes));
  if (extension == ".stl") return ReadStl(std::move(bytes));
  if (extension == ".ply") return ReadPly(std::move(bytes));
  if (extension == ".gltf" || extension == ".glb" || extension == ".fbx") {
    return ReadWithAssimp(path, std::move(bytes), find);
  }
  return MeshError(0, "a mesh file must end in .obj, .stl, .ply, .gltf, .glb or .fbx");
}

absl::StatusOr<v1::TriangleMesh> ToTriangles(const PolygonMesh& mesh) {
  std::vector<uint32_t> triangles;
  size_t begin = 0;
  for (const size_t end : mesh.face_ends) {
    Triangulate(mesh.vertices, std::span(mesh.corners).subspan(begin, end - begin), triangles);
    begin = end;
  }
  if (triangles.empty()) return MeshError(0, "the file has no faces; is it cut short?");

  v1::TriangleMesh result;
  std::vector<int32_t> numbers(mesh.vertices.size(), -1);
  for (const uint32_t vertex : triangles) {
    if (numbers[vertex] < 0) {
      numbers[vertex] = result.vertices_size() / 3;
      for (const double coordinate : mesh.vertices[vertex]) {
        if (!std::isfinite(coordinate)) {
          return MeshError(0, absl::StrCat("vertex ", vertex + 1, " is not finite"));
        }
        result.add_vertices(coordinate);
      }
    }
    result.add_triangles(numbers[vertex]);
  }
  return result;
}

}  // namespace

absl::StatusOr<v1::TriangleMesh> ReadMesh(const std::filesystem::path& path,
                                          const FileFinder& find) {
  ASSIGN_OR_RETURN(const std::filesystem::path found, find(path));
  ASSIGN_OR_RETURN(std::string bytes, wire::ReadFile(found, wire::kMostAssetBytes));
  const absl::StatusOr<PolygonMesh> polygons = Parse(path, std::move(bytes), find);
  absl::StatusOr<v1::TriangleMesh> mesh =
      polygons.ok() ? ToTriangles(*polygons) : polygons.status();
  if (!mesh.ok()) return wire::Prefixed(path.string(), mesh.status());
  return mesh;
}

}  // namespace spindrift::client
