#include "gpu/geometry/baked_field.h"

#include <algorithm>
#include <deque>

#include "gpu/device/interrupt.h"

namespace spindrift {
namespace {

// A cell is split while it has more triangles than the first, and lists no more than the second.
constexpr size_t kFewTriangles = 6;
constexpr size_t kMaxListed = 24;

struct Cube {
  Vec3d centre;
  double half;
};

// The triangles in reach of some point of the cube. Gives up soon after kMaxListed.
std::vector<int32_t> TrianglesNear(const Mesh& mesh, const Cube& cube, double reach) {
  const double radius = reach + cube.half * 1.7321;
  const Vec3d margin = Vec3d{1, 1, 1} * (reach + cube.half);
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

BakedField BakeField(const Mesh& mesh, double reach) {
  // Fans of long slivers would be split without end; past this size, the BVH serves them.
  const size_t max_cells = std::min<size_t>(4096 + 32 * mesh.triangles().size(), 1 << 18);
  BakedField field{mesh.bounds().centre(), Largest(mesh.bounds().size()) / 2 + reach};
  field.cells.resize(1);
  // Breadth first, so that cubes leave the queue in the order of their cells.
  std::deque<Cube> cubes = {{field.centre, field.half_size}};
  for (size_t index = 0; !cubes.empty(); ++index, cubes.pop_front()) {
    PollInterrupt();
    const Cube cube = cubes.front();
    const std::vector<int32_t> near = TrianglesNear(mesh, cube, reach);
    if (near.size() > kFewTriangles && cube.half > reach / 2 && field.cells.size() < max_cells) {
      field.cells[index] = {static_cast<int32_t>(field.cells.size()), FieldCell::kSplit};
      field.cells.resize(field.cells.size() + 8);
      const Vec3d step = Vec3d{1, 1, 1} * (cube.half / 2);
      const Bounds centres{cube.centre - step, cube.centre + step};
      for (int child = 0; child < 8; ++child) cubes.push_back({centres.Corner(child), step.x});
    } else if (near.size() > kMaxListed) {
      field.cells[index].count = FieldCell::kCrowded;
    } else {
      field.cells[index] = {static_cast<int32_t>(field.listed.size()),
                            static_cast<int32_t>(near.size())};
      field.listed.insert(field.listed.end(), near.begin(), near.end());
    }
  }
  return field;
}

}  // namespace spindrift
