// Displacement mapping. A grid on the base shape's bounding box is projected onto the base, and
// then pushed out along its normals.
#include <absl/container/flat_hash_map.h>

#include "gpu/device/interrupt.h"
#include "gpu/geometry/sampled/surfaces.h"

namespace spindrift {
namespace {

// Returns the surface of the cube from -1 to 1, with `cells` squares along each edge.
IndexedMesh CubeGrid(int cells) {
  IndexedMesh mesh{.is_watertight = true};
  const size_t squares = size_t{6} * cells * cells;
  mesh.vertices.reserve(squares + 2);
  mesh.faces.reserve(2 * squares);
  absl::flat_hash_map<std::array<int, 3>, int32_t> indices;
  for (int side = 0; side < 6; ++side) {
    const int axis = side / 2;
    const bool is_upper = side % 2 == 1;
    const auto vertex = [&](int i, int j) {
      std::array<int, 3> at = {};
      at[axis] = is_upper ? cells : 0;
      at[(axis + (is_upper ? 1 : 2)) % 3] = i;
      at[(axis + (is_upper ? 2 : 1)) % 3] = j;
      const auto [found, is_new] = indices.try_emplace(at, mesh.vertices.size());
      if (is_new)
        mesh.vertices.push_back(Vec3d{2.0 * at[0], 2.0 * at[1], 2.0 * at[2]} / cells -
                                Vec3d{1, 1, 1});
      return found->second;
    };
    for (int i = 0; i < cells; ++i) {
      PollInterrupt();
      for (int j = 0; j < cells; ++j) {
        mesh.faces.push_back({vertex(i, j), vertex(i + 1, j), vertex(i + 1, j + 1)});
        mesh.faces.push_back({vertex(i, j), vertex(i + 1, j + 1), vertex(i, j + 1)});
      }
    }
  }
  return mesh;
}

}  // namespace

IndexedMesh DisplacedMesh(const ConvexBase& base, const SampleArray& map, double height,
                          int detail) {
  IndexedMesh mesh = CubeGrid(detail);
  for (Vec3d& vertex : mesh.vertices) {
    PollInterrupt();
    vertex = Times(vertex, base.half);
    vertex = vertex * base.ray_exit(vertex);
  }
  std::vector<Vec3d> normals(mesh.vertices.size());
  for (const Face& face : mesh.faces) {
    for (const int32_t corner : face) normals[corner] += mesh.TriangleOf(face).Normal();
  }
  for (size_t i = 0; i < normals.size(); ++i) {
    PollInterrupt();
    mesh.vertices[i] +=
        DirectionOr(normals[i], {}) * (height * map.AtUv(SphericalUv(mesh.vertices[i])));
  }
  return mesh;
}

}  // namespace spindrift
