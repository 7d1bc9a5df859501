// Kernels that put particles in the global order: by cell, along the cell's row, then by id.
#pragma once

#include "gpu/device/kernel.h"
#include "gpu/neighbors/cell_key.h"

namespace spindrift {

// The cells whose keys are in [begin, end).
struct KeyRange {
  CellKey begin = 0;
  CellKey end = kNoCell;

  SD_INLINE bool Contains(CellKey key) const { return key >= begin && key < end; }
};

// `keys` is sorted. If a cell starts at index i, returns the index one past its last particle.
// Otherwise returns i.
SD_INLINE int32_t EndOfCellAt(In<CellKey> keys, int32_t count, int32_t i) {
  const CellKey key = keys[i];
  if (i > 0 && keys[i - 1] == key) return i;
  int32_t end = i + 1;
  while (end < count && keys[end] == key) ++end;
  return end;
}

// Particles outside `kept` get a key that sorts them last.
struct MakeSortKeys {
  PositionView position;
  int32_t first_slot;
  KeyRange kept;
  Out<CellKey> keys;
  Out<int32_t> slots;

  SD_INLINE void operator()(int32_t i) const {
    const CellKey key = KeyOf(CellOf(position[first_slot + i]));
    keys.Set(i, kept.Contains(key) ? key : kNoCell);
    slots.Set(i, first_slot + i);
  }
};

// The sort leaves a cell's particles in the order of their old slots, which depends on the
// partitioning. This kernel orders them along the cell's row and then by id. It finds each
// particle's index by counting the particles that come before it.
struct OrderWithinCells {
  In<CellKey> keys;
  In<int32_t> slots;
  int32_t count;
  In<uint32_t> x;
  Int64View id;
  Out<int32_t> order;

  SD_INLINE void operator()(int32_t i) const {
    // The cell's first particle does the work for the whole cell, in a loop whose branches are easy
    // to predict.
    const int32_t end = EndOfCellAt(keys, count, i);
    if (end == i) return;
    const uint32_t flip = RunsBackwards(keys[i]) ? ~0U : 0U;
    if (end - i > kMaxCounted) return HeapSort(i, end - i, flip);
    for (int32_t a = i; a < end; ++a) {
      const uint32_t along = x[slots[a]] ^ flip;
      int32_t before = 0;
      int32_t ties = 0;
      for (int32_t b = i; b < end; ++b) {
        const uint32_t other = x[slots[b]] ^ flip;
        before += other < along ? 1 : 0;
        ties += other == along ? 1 : 0;
      }
      for (int32_t b = i; ties > 1 && b < end; ++b) {
        before += x[slots[b]] == x[slots[a]] && id[slots[b]] < id[slots[a]] ? 1 : 0;
      }
      order.Set(i + before, slots[a]);
    }
  }

 private:
  // A cell with more particles than this is heap-sorted, because counting takes quadratic time and
  // one call of a kernel cannot be interrupted.
  static constexpr int32_t kMaxCounted = 256;

  SD_INLINE void HeapSort(int32_t first, int32_t size, uint32_t flip) const {
    const auto is_before = [&](int32_t a, int32_t b) SD_LAMBDA {
      if (x[a] != x[b]) return (x[a] ^ flip) < (x[b] ^ flip);
      return id[a] < id[b];
    };
    const auto sift = [&](int32_t slot, int32_t at, int32_t end) SD_LAMBDA {
      for (int32_t child = 2 * at + 1; child < end; at = child, child = 2 * at + 1) {
        if (child + 1 < end && is_before(order[first + child], order[first + child + 1])) ++child;
        if (!is_before(slot, order[first + child])) break;
        order.Set(first + at, order[first + child]);
      }
      order.Set(first + at, slot);
    };
    for (int32_t at = size - 1; at >= 0; --at) sift(slots[first + at], at, size);
    for (int32_t end = size - 1; end > 0; --end) {
      const int32_t slot = order[first + end];
      order.Set(first + end, order[first]);
      sift(slot, 0, end);
    }
  }
};

}  // namespace spindrift
