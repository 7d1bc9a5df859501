// The distance field of a mesh, within a set reach of it.
//
// It is an octree whose leaves name the triangles in reach, where a grid would store samples. So it
// is exact on both sides of a wall of no thickness and in corners, and its size follows the number
// of triangles, not their area: a tank of 12 triangles costs the same at 1 m and at 5 km. A mesh
// that deforms has no octree.
#pragma once

#include "gpu/geometry/bvh.h"

namespace spindrift {

struct FieldCell {
  // `first` is the first of eight children, in the order of Bounds::Corner.
  static constexpr int32_t kSplit = -1;
  // Too many triangles are in reach to list; the BVH is the quicker way to them.
  static constexpr int32_t kCrowded = -2;

  int32_t first = 0;
  int32_t count = 0;
};

struct DistanceField {
  Bvh bvh;
  Vec3d centre = {};
  double half_size = 0;
  In<FieldCell> cells;
  In<int32_t> listed;

  SD_INLINE FieldCell CellAt(const Vec3d& p) const {
    if (cells.data == nullptr) return {0, FieldCell::kCrowded};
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

  // Visits at least the triangles in reach of `cell` that `cost` allows; see Bvh::Search.
  template <class Cost, class Visit>
  SD_INLINE void Search(const FieldCell& cell, const Cost& cost, const Visit& visit) const {
    if (cell.count == FieldCell::kCrowded) {
      bvh.Search(cost, visit);
    } else {
      for (int32_t i = 0; i < cell.count; ++i) visit(listed[cell.first + i]);
    }
  }
};

}  // namespace spindrift
