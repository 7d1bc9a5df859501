#pragma once

#include "gpu/device/kernel.h"

namespace spindrift {

// Some of a set's planes, for one launch to move them all.
struct PlaneList {
  // A scene with every feature and the most attributes has about a hundred state planes.
  static constexpr int kMax = 128;

  int32_t count = 0;
  Out<uint32_t> planes[kMax];
};

struct GatherPlanes {
  In<int32_t> indices;
  PlaneList from, to;

  SD_INLINE void operator()(int32_t i) const {
    const int32_t source = indices[i];
    // So that the cpu, which has one plane, runs no inner loop.
    if (from.count == 1) [[likely]]
      return to.planes[0].Set(i, from.planes[0][source]);
    for (int n = 0; n < from.count; ++n) to.planes[n].Set(i, from.planes[n][source]);
  }
};

struct ClearPlane {
  Out<uint32_t> plane;

  SD_INLINE void operator()(int32_t i) const { plane.Set(i, 0); }
};

struct AddPlane {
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

// `removed` has the number of items removed before each. Those among the first `kept` leave holes.
struct ListHoles {
  In<int64_t> removed;
  Out<int32_t> holes;

  SD_INLINE void operator()(int32_t i) const {
    if (removed[i + 1] > removed[i]) holes.Set(removed[i], i);
  }
};

// Each later item that stays takes the next hole.
struct FillHoles {
  In<int64_t> removed;
  In<int32_t> holes;
  int32_t kept;
  PlaneList list;

  SD_INLINE void operator()(int32_t i) const {
    if (removed[i + 1] > removed[i]) return;
    const int32_t hole = holes[i - kept - (removed[i] - removed[kept])];
    for (int n = 0; n < list.count; ++n) list.planes[n].Set(hole, list.planes[n][i]);
  }
};

}  // namespace spindrift
