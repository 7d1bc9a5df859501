// Small copies are kernels, because a graph's own copy nodes would fix their addresses and sizes.
#pragma once

#include "gpu/device/kernel.h"

namespace spindrift {

// Launched on the words of all its runs. Either end may be pinned memory, and `from` may be a
// peer's: no other kernel reads another GPU.
struct CopyWords {
  static constexpr int kMaxRuns = 8;

  struct Run {
    In<uint32_t> from;
    Out<uint32_t> to;
    int32_t words;
  };
  Run runs[kMaxRuns];

  SD_INLINE void operator()(int32_t i) const {
    const Run* run = runs;
    for (; i >= run->words; ++run) i -= run->words;
    run->to.Set(i, run->from[i]);
  }
};

struct MoveTally {
  Out<Tally> from, to;

  SD_INLINE void operator()(int32_t /*i*/) const {
    to.Set(0, from[0]);
    from.Set(0, {});
  }
};

}  // namespace spindrift
