// The `cuda:N` device: a stream on one GPU.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "gpu/device/device.h"

namespace spindrift {

// How many GPUs can be used. NOT_FOUND where the machine has none, and FAILED_PRECONDITION, with
// the reason, where it has some that cannot be.
absl::StatusOr<int> CountCudaDevices();

// What neither this process nor another is using now.
absl::StatusOr<int64_t> FreeCudaBytes(int index);

// The first error, on any GPU, after which CUDA is of no more use to this process.
std::optional<std::string> StickyCudaError();

absl::StatusOr<std::unique_ptr<Device>> MakeCudaDevice(int index);

}  // namespace spindrift
