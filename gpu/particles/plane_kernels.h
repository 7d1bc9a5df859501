#pragma once

#include "gpu/device/kernel.h"

namespace spindrift {

struct GatherPlane {
  In<int32_t> indices;
  In<uint32_t> from;
  Out<uint32_t> to;

  SD_INLINE void operator()(int32_t i) const { to.Set(i, from[indices[i]]); }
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
  Out<uint32_t> plane;

  SD_INLINE void operator()(int32_t i) const {
    if (removed[i + 1] > removed[i]) return;
    plane.Set(holes[i - kept - (removed[i] - removed[kept])], plane[i]);
  }
};

}  // namespace spindrift
