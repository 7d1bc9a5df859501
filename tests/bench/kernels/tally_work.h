// Runs the counting copy of a kernel; see counted.h.
#pragma once

#include "gpu/device/kernel.h"
#include "tests/bench/kernels/counted.h"

namespace spindrift::bench {

struct Work {
  Operations operations;
  // Of the cache lines that it reads, and again of those that it writes. Each counts once, so this
  // is what must cross the bus if nothing is in the cache before, and all stays there.
  int64_t bytes = 0;
};

// A group's one list is walked by its first lane, and counts for all `lanes`, idle ones included.
// The kernel's writes are then not those of the real one.
Work TallyWork(const KernelCode& code, const void* kernel, const Domain& domain, int lanes);

}  // namespace spindrift::bench
