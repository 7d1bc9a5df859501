// The distance field of a mesh, within a fixed range of its surface.
//
// It is an octree whose leaves list the triangles in range, instead of a grid of sampled distances.
// So it is exact in corners and on both sides of a wall of no thickness, and its size depends on
// the number of triangles and not on their area: a tank of 12 triangles costs the same at 1 m and
// at 5 km. A deforming mesh has no octree, and every query searches its BVH.
#pragma once

#include "gpu/geometry/bvh.h"

namespace spindrift {

// A cell of the octree. It is a range of DistanceField::triangle_indices, unless `count` has one of
// the two special values.
struct FieldCell {
  // The cell is split, and `first` is the first of its eight children, in Bounds::Corner's order.
  static constexpr int32_t kSplit = -1;
  // Too many triangles are in range to list, so it is quicker to search the BVH.
  static constexpr int32_t kUseBvh = -2;

  int32_t first = 0;
  int32_t count = 0;
};

struct DistanceField {
  Bvh bvh;
  Vec3d centre = {};
  double half_size = 0;
  In<FieldCell> cells;
  In<int32_t> triangle_indices;

  SD_INLINE FieldCell CellAt(const Vec3d& p) const {
    if (cells.data == nullptr) return {0, FieldCell::kUseBvh};
    Vec3d offset = p - centre;
    if (!(Largest(Abs(offset)) < half_size)) return {};
    FieldCell cell = cells[0];
    for (double half = half_size / 2; cell.count == FieldCell::kSplit; half /= 2) {
      const int child = (offset.x >= 0 ? 1 : 0) | (offset.y >= 0 ? 2 : 0) | (offset.z >= 0 ? 4 : 0);
      offset += Vec3d{offset.x >= 0 ? -half : half, offset.y >= 0 ? -half : half,
                      offset.z >= 0 ? -half : half};
      cell = cells[cell.first + child];
    }
    return cell;
  }

  // Visits every triangle in range of `cell` that `cost` does not prune, and possibly others. The
  // arguments are those of Bvh::Search.
  template <class Cost, class Visit>
  SD_INLINE void Search(const FieldCell& cell, const Cost& cost, const Visit& visit) const {
    if (cell.count == FieldCell::kUseBvh) {
      bvh.Search(cost, visit);
    } else {
      for (int32_t i = 0; i < cell.count; ++i) visit(triangle_indices[cell.first + i]);
    }
  }
};

}  // namespace spindrift
