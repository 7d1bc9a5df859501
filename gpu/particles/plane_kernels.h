#pragma once

#include "gpu/device/kernel.h"

namespace spindrift {

struct GatherPlane {
  In<int32_t> indices;
  In<uint32_t> from;
  Out<uint32_t> to;

  SD_INLINE void operator()(int32_t i) const { to.Set(i, from[indices[i]]); }
};

}  // namespace spindrift
