// The `cpu` device: SIMD lanes on a pool of threads.
#pragma once

#include <memory>
#include <vector>

#include "gpu/device/device.h"

namespace spindrift {

// Threads that any number of cpu devices share. Thread-safe.
class ThreadPool;
// Zero threads means one for each processor that this process may use.
std::shared_ptr<ThreadPool> MakeThreadPool(int threads);
int ThreadCount(const ThreadPool& pool);

// The lane counts that this processor can run, ascending.
std::vector<int> SimdWidths();

// A width of zero means the widest.
absl::StatusOr<std::unique_ptr<Device>> MakeCpuDevice(std::shared_ptr<ThreadPool> pool,
                                                      int simd_width);

}  // namespace spindrift
