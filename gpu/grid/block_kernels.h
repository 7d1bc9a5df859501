// Kernels that link the grid's blocks, and that pack them for other partitions.
#pragma once

#include "gpu/grid/cells.h"

namespace spindrift {

// The keys of the kSides blocks around one.
SD_INLINE void KeysAround(CellKey key, CellKey (&keys)[kSides]) {
  constexpr CellKey kAxisBits = CellKey{0x1249249249249249} << kPathBits;
  CellKey parts[3][3];
  for (int axis = 0; axis < 3; ++axis) {
    const CellKey mask = kAxisBits << axis;
    parts[axis][0] = ((key & mask) - 1) & mask;
    parts[axis][1] = key & mask;
    parts[axis][2] = ((key | ~mask) + 1) & mask;
  }
  for (int side = 0; side < kSides; ++side)
    keys[side] = parts[0][side % 3] | parts[1][side / 3 % 3] | parts[2][side / 9];
}

// The key of the block on the next coarser level that contains this one.
SD_INLINE CellKey ParentKey(CellKey key) { return key >> (kPathBits + 3) << kPathBits; }

struct LinkGridBlocks {
  BlockView blocks;
  Out<int32_t> links;

  SD_INLINE void operator()(int32_t slot) const {
    CellKey keys[kSides];
    KeysAround(blocks.keys[slot], keys);
    constexpr int kLayer = 9;
    for (int first = 0; first < kSides; first += kLayer) {
      CellKey wanted[kLayer];
      for (int n = 0; n < kLayer; ++n) wanted[n] = keys[first + n];
      int32_t found[kLayer];
      LowerBounds(In<CellKey>{blocks.keys.data + 1}, blocks.slots - 1, wanted, found);
      for (int n = 0; n < kLayer; ++n) {
        const int32_t other = found[n] + 1;
        links.Set(int64_t{slot} * kSides + first + n,
                  slot > 0 && other < blocks.slots && blocks.keys[other] == wanted[n] ? other : 0);
      }
    }
  }
};

// Copies the listed blocks of an array, one after another. An item is a run of kRun words.
struct PackBlocks {
  static constexpr int kRun = 16;
  struct Run {
    uint32_t words[kRun];
  };

  In<int32_t> slots;
  int32_t runs_per_block;
  In<Run> from;
  Out<Run> to;

  SD_INLINE void operator()(int32_t i) const {
    to.Set(i, from[int64_t{slots[i / runs_per_block]} * runs_per_block + i % runs_per_block]);
  }
};

struct ClearCells {
  Out<float> values;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    at.Store(values, Wide<float, W>{});
  }
};

}  // namespace spindrift
