// Finds the particles of a sorted set around an arbitrary point, which need not be one of them.
#pragma once

#include "gpu/neighbors/grid_kernels.h"

namespace spindrift {

struct CellIndex {
  GridView grid;
  int32_t block_count;

  // Calls visit(first, end) for each run of slots whose particles lie in the 27 cells around
  // `point`.
  template <class Visit>
  SD_INLINE void ForEachNear(const Position& point, const Visit& visit) const {
    const Coordinates centre = CellOf(point);
    const Coordinates low = Adjacent(centre, 0);
    const Coordinates high = Adjacent(centre, 26);
    for (uint32_t z = low.z >> 2; z <= high.z >> 2; ++z) {
      for (uint32_t y = low.y >> 2; y <= high.y >> 2; ++y) {
        for (uint32_t x = low.x >> 2; x <= high.x >> 2; ++x) {
          const CellKey key = BlockKey({x, y, z});
          const int32_t block = LowerBound<CellKey>(grid.block_keys, block_count, key);
          if (block == block_count || grid.block_keys[block] != key) continue;
          grid.ForEachRun(block, Slices(0, low.x, x) & Slices(1, low.y, y) & Slices(2, low.z, z),
                          visit);
        }
      }
    }
  }

 private:
  // The mask of a block's cells whose coordinate on `axis` is `low`, `low` + 1 or `low` + 2.
  static SD_INLINE uint64_t Slices(int axis, uint32_t low, uint32_t block) {
    return SliceMask(axis, (7U << (low + 4 - 4 * block)) >> 4 & 15);
  }
};

}  // namespace spindrift
