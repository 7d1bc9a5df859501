// The `cpu` device: SIMD lanes on a pool of threads.
#pragma once

#include <memory>
#include <vector>

#include "gpu/device/device.h"

namespace spindrift {

// The threads that any number of cpu devices share. Thread-safe.
class ThreadPool;
// If `threads` is zero, the pool has one thread for each processor that this process may use.
std::shared_ptr<ThreadPool> MakeThreadPool(int threads);
int ThreadCount(const ThreadPool& pool);

// The SIMD widths that this processor supports, in lanes and in ascending order.
std::vector<int> SimdWidths();

// A `simd_width` of zero selects the widest that is supported.
absl::StatusOr<std::unique_ptr<Device>> MakeCpuDevice(std::shared_ptr<ThreadPool> pool,
                                                      int simd_width);

}  // namespace spindrift
