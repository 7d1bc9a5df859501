// The `cuda:N` device: a stream on one GPU.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "gpu/device/device.h"

namespace spindrift {

// Returns the number of usable GPUs. The error is NOT_FOUND if the machine has none, and
// FAILED_PRECONDITION, with the reason, if it has GPUs that cannot be used.
absl::StatusOr<int> CountCudaDevices();

// The GPU memory that no process, including this one, is using at present.
absl::StatusOr<int64_t> FreeCudaBytes(int index);

// The first sticky error on any GPU. After one, this process cannot use CUDA again.
std::optional<std::string> StickyCudaError();

absl::StatusOr<std::unique_ptr<Device>> MakeCudaDevice(int index);

}  // namespace spindrift
