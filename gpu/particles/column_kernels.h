// Kernels that move, clear, add and compact attribute columns, whatever the columns hold.
#pragma once

#include "gpu/device/kernel.h"

namespace spindrift {

// Some of a set's columns, so that one launch can move them all.
struct ColumnList {
  // A scene with every feature and the maximum number of attributes has about 100 state columns.
  static constexpr int kMax = 128;

  int32_t count = 0;
  Out<uint32_t> columns[kMax];
};

struct GatherColumns {
  In<int32_t> indices;
  ColumnList from, to;

  // It takes lanes only to unroll the loop. Scalar loads and stores beat a SIMD gather.
  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    // The cpu gathers one column in each launch, and this spares it the outer loop.
    if (from.count == 1 && at.count == W) [[likely]] {
      SD_UNROLL
      for (int64_t lane = 0; lane < W; ++lane)
        to.columns[0].Set(at.first + lane, from.columns[0][indices[at.first + lane]]);
      return;
    }
    for (int32_t i = at.first; i < at.first + at.count; ++i) {
      const int32_t source = indices[i];
      for (int n = 0; n < from.count; ++n) to.columns[n].Set(i, from.columns[n][source]);
    }
  }
};

struct ClearColumn {
  Out<uint32_t> column;

  SD_INLINE void operator()(int32_t i) const { column.Set(i, 0); }
};

struct AddColumn {
  In<uint32_t> from;
  Out<uint32_t> to;

  SD_INLINE void operator()(int32_t i) const { to.Set(i, to[i] + from[i]); }
};

struct AddCounts {
  In<int64_t> from;
  Out<int64_t> to;

  SD_INLINE void operator()(int32_t i) const { to.Set(i, to[i] + from[i]); }
};

struct CountNegative {
  In<int32_t> values;
  Out<int64_t> counts;

  SD_INLINE void operator()(int32_t i) const { counts.Set(i, values[i] < 0 ? 1 : 0); }
};

// The first pass of compaction. It is launched on the slots that will remain in use, and lists
// those whose item was removed. `removed` is the prefix sum of the removal flags.
struct ListHoles {
  In<int64_t> removed;
  Out<int32_t> holes;

  SD_INLINE void operator()(int32_t i) const {
    if (removed[i + 1] > removed[i]) holes.Set(removed[i], i);
  }
};

// The second pass of compaction. Each surviving item at or beyond slot `kept` moves to the next
// hole.
struct FillHoles {
  In<int64_t> removed;
  In<int32_t> holes;
  int32_t kept;
  ColumnList list;

  SD_INLINE void operator()(int32_t i) const {
    if (removed[i + 1] > removed[i]) return;
    const int32_t hole = holes[i - kept - (removed[i] - removed[kept])];
    for (int n = 0; n < list.count; ++n) list.columns[n].Set(hole, list.columns[n][i]);
  }
};

}  // namespace spindrift
