// Stands in for cuda_device.cc in a build without nvcc.
#include "gpu/device/cuda/cuda_device.h"

namespace spindrift {

absl::StatusOr<int> CountCudaDevices() {
  return absl::FailedPreconditionError("this build has no CUDA support");
}

int64_t CudaMemoryBytes(int /*index*/) { return 0; }

absl::StatusOr<std::unique_ptr<Device>> MakeCudaDevice(int /*index*/) {
  return CountCudaDevices().status();
}

}  // namespace spindrift
