// Meshes a level set by surface nets (Gibson 1998). There is a vertex in each cell that the surface
// crosses, and a quad around each grid edge that it crosses. The mesh is closed for any samples.
#include <absl/container/flat_hash_map.h>

#include "gpu/device/interrupt.h"
#include "gpu/geometry/sampled/surfaces.h"

namespace spindrift {
namespace {

using Index = Vec3<int64_t>;
constexpr Index kSteps[] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};

class SurfaceNet {
 public:
  SurfaceNet(const SampleArray& grid, double level) : grid_(grid), level_(level) {}

  // Its vertices are measured in cells from the first sample.
  IndexedMesh mesh{.is_watertight = true};

  void AddQuadsAt(const Index& at) {
    const bool is_inside = Value(at) < 0;
    for (int axis = 0; axis < 3; ++axis) {
      if (is_inside == (Value(at + kSteps[axis]) < 0)) continue;
      const Index& u = kSteps[(axis + (is_inside ? 1 : 2)) % 3];
      const Index& v = kSteps[(axis + (is_inside ? 2 : 1)) % 3];
      const int32_t quad[] = {VertexIn(at - u - v), VertexIn(at - v), VertexIn(at),
                              VertexIn(at - u)};
      mesh.faces.push_back({quad[0], quad[1], quad[2]});
      mesh.faces.push_back({quad[0], quad[2], quad[3]});
    }
  }

 private:
  // Points beyond the grid count as very far outside, so that the surface is capped exactly at the
  // outermost samples.
  double Value(const Index& at) const {
    for (int axis = 0; axis < 3; ++axis) {
      if (at[axis] < 0 || at[axis] >= grid_.size[axis]) return kFar;
    }
    return grid_.At(at.x, at.y, at.z) - level_;
  }

  // Returns the index of the cell's vertex, which is at the mean of the points where the surface
  // crosses the cell's edges.
  int32_t VertexIn(const Index& cell) {
    const auto [found, is_new] =
        vertices_.try_emplace({cell.x, cell.y, cell.z}, static_cast<int32_t>(mesh.vertices.size()));
    if (!is_new) return found->second;
    Vec3d sum = {};
    int count = 0;
    for (int edge = 0; edge < 12; ++edge) {
      const int axis = edge / 4;
      const Index start =
          cell + kSteps[(axis + 1) % 3] * (edge & 1) + kSteps[(axis + 2) % 3] * (edge >> 1 & 1);
      const double first = Value(start);
      const double second = Value(start + kSteps[axis]);
      if ((first < 0) == (second < 0)) continue;
      sum += Cast<double>(start) + Axis(axis) * (first / (first - second));
      ++count;
    }
    mesh.vertices.push_back(sum / count);
    return found->second;
  }

  const SampleArray& grid_;
  double level_;
  absl::flat_hash_map<std::array<int64_t, 3>, int32_t> vertices_;
};

}  // namespace

std::optional<IndexedMesh> LevelSetMesh(const SampleArray& grid, const Vec3d& first, double cell,
                                        double level, size_t max_faces) {
  SurfaceNet net(grid, level);
  for (int64_t x = -1; x < grid.size[0]; ++x) {
    for (int64_t y = -1; y < grid.size[1]; ++y) {
      PollInterrupt();
      for (int64_t z = -1; z < grid.size[2]; ++z) net.AddQuadsAt({x, y, z});
      if (net.mesh.faces.size() > max_faces) return std::nullopt;
    }
  }
  for (Vec3d& vertex : net.mesh.vertices) vertex = first + vertex * cell;
  return std::move(net.mesh);
}

}  // namespace spindrift
