#include "gpu/geometry/baked_field.h"

#include <algorithm>
#include <deque>

#include "gpu/device/interrupt.h"

namespace spindrift {
namespace {

// A cell is split while more than this many triangles are in range of it.
constexpr size_t kSplitThreshold = 6;
// A leaf with more triangles than this lists none, and its queries search the BVH instead.
constexpr size_t kMaxListed = 24;
// The octree stops splitting at a fixed number of cells plus some for each triangle, up to a cap.
// Without a limit, a fan of long slivers would be split without end.
constexpr size_t kBaseFieldCells = 4096;
constexpr size_t kFieldCellsPerTriangle = 32;
constexpr size_t kMaxFieldCells = 1 << 18;
// √3, rounded up: the distance from a cube's centre to a corner, in half widths.
constexpr double kCubeCornerDistance = 1.7321;

struct Cube {
  Vec3d centre;
  double half;
};

// Returns the triangles that may be within `range` of some point of the cube. The search stops soon
// after it has found more than kMaxListed.
std::vector<int32_t> TrianglesNear(const Mesh& mesh, const Cube& cube, double range) {
  const double radius = range + cube.half * kCubeCornerDistance;
  const Vec3d margin = Vec3d{1, 1, 1} * (range + cube.half);
  std::vector<int32_t> found;
  mesh.bvh().Search(
      [&](const Bounds& bounds) {
        const Bounds grown{bounds.min - margin, bounds.max + margin};
        return found.size() <= kMaxListed && grown.DistanceSquared(cube.centre) == 0
                   ? bounds.DistanceSquared(cube.centre)
                   : kFar;
      },
      [&](int32_t i) {
        const Vec3d closest = mesh.triangles()[i].Closest(cube.centre);
        if (Length(closest - cube.centre) <= radius) found.push_back(i);
      });
  std::ranges::sort(found);
  return found;
}

}  // namespace

BakedField BakeField(const Mesh& mesh, double range) {
  const size_t max_cells =
      std::min(kBaseFieldCells + kFieldCellsPerTriangle * mesh.triangles().size(), kMaxFieldCells);
  BakedField field{mesh.bounds().centre(), Largest(mesh.bounds().size()) / 2 + range};
  field.cells.resize(1);
  // The octree is built breadth first, so that cubes leave the queue in the order of their cells.
  std::deque<Cube> cubes = {{field.centre, field.half_size}};
  for (size_t index = 0; !cubes.empty(); ++index, cubes.pop_front()) {
    PollInterrupt();
    const Cube cube = cubes.front();
    const std::vector<int32_t> near = TrianglesNear(mesh, cube, range);
    if (near.size() > kSplitThreshold && cube.half > range / 2 && field.cells.size() < max_cells) {
      field.cells[index] = {static_cast<int32_t>(field.cells.size()), FieldCell::kSplit};
      field.cells.resize(field.cells.size() + 8);
      const Vec3d step = Vec3d{1, 1, 1} * (cube.half / 2);
      const Bounds centres{cube.centre - step, cube.centre + step};
      for (int child = 0; child < 8; ++child) cubes.push_back({centres.Corner(child), step.x});
    } else if (near.size() > kMaxListed) {
      field.cells[index].count = FieldCell::kUseBvh;
    } else {
      field.cells[index] = {static_cast<int32_t>(field.triangle_indices.size()),
                            static_cast<int32_t>(near.size())};
      field.triangle_indices.insert(field.triangle_indices.end(), near.begin(), near.end());
    }
  }
  return field;
}

}  // namespace spindrift
