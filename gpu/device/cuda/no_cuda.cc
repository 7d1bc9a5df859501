// Stubs that replace this folder in a build without nvcc.
#include "gpu/device/cuda/cuda_device.h"

namespace spindrift {

absl::StatusOr<int> CountCudaDevices() {
  return absl::NotFoundError("this build has no CUDA support");
}

absl::StatusOr<int64_t> FreeCudaBytes(int /*index*/) { return CountCudaDevices().status(); }

std::optional<std::string> StickyCudaError() { return std::nullopt; }

absl::StatusOr<std::unique_ptr<Device>> MakeCudaDevice(int /*index*/) {
  return CountCudaDevices().status();
}

}  // namespace spindrift
