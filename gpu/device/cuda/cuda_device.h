// The `cuda:N` device: a stream on one GPU.
#pragma once

#include <memory>

#include "gpu/device/device.h"

namespace spindrift {

// How many GPUs can be used, or why none can.
absl::StatusOr<int> CountCudaDevices();

// Zero where it cannot be told.
int64_t CudaMemoryBytes(int index);

absl::StatusOr<std::unique_ptr<Device>> MakeCudaDevice(int index);

}  // namespace spindrift
