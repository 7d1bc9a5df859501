// Runs the counting copy of a kernel; see counted.h.
#pragma once

#include "gpu/device/kernel.h"
#include "tests/bench/kernels/counted.h"

namespace spindrift::bench {

struct Work {
  Operations operations;
  // The size of the cache lines that the kernel reads, plus that of the lines that it writes. Each
  // line counts once, so this is the memory traffic with an infinite cache that starts empty.
  int64_t bytes = 0;
};

// Only a group's first lane walks its neighbour list, and that work counts for all `lanes`, idle
// ones included. The results that the copy writes therefore differ from the real kernel's.
Work TallyWork(const KernelCode& code, const void* kernel, const Domain& domain, int lanes);

}  // namespace spindrift::bench
