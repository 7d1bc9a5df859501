#include "gpu/device/cuda/runtime.h"

#include <unistd.h>

#include <mutex>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "gpu/device/cuda/cuda_device.h"

namespace spindrift {
namespace {

// The oldest NVIDIA driver release that runs CUDA 13.
constexpr int kOldestDriver = 580;

std::mutex sticky_mutex;
std::optional<std::string> sticky_error;

// Whether the CUDA runtime's reference says that the process must be restarted after this error.
bool IsSticky(cudaError_t error) {
  switch (error) {
    case cudaErrorAssert:
    case cudaErrorContained:
    case cudaErrorECCUncorrectable:
    case cudaErrorExternalDevice:
    case cudaErrorHardwareStackError:
    case cudaErrorIllegalAddress:
    case cudaErrorIllegalInstruction:
    case cudaErrorInvalidAddressSpace:
    case cudaErrorInvalidPc:
    case cudaErrorLaunchFailure:
    case cudaErrorLaunchTimeout:
    case cudaErrorMisalignedAddress:
    case cudaErrorMpsClientTerminated:
    case cudaErrorNvlinkUncorrectable:
      return true;
    default:
      return false;
  }
}

}  // namespace

cudaError_t SelectGpu(int index) {
  thread_local std::optional<int> current;
  if (index == current) return cudaSuccess;
  const cudaError_t result = cudaSetDevice(index);
  current = result == cudaSuccess ? std::optional(index) : std::nullopt;
  return result;
}

bool Succeeded(cudaError_t result, int index) {
  if (result == cudaSuccess) return true;
  cudaGetLastError();
  const std::scoped_lock lock(sticky_mutex);
  if (IsSticky(result) && !sticky_error)
    sticky_error = absl::StrCat("cuda:", index, " failed: ", cudaGetErrorString(result));
  return false;
}

absl::Status StatusOf(cudaError_t result, int index, std::string_view doing) {
  if (Succeeded(result, index)) return absl::OkStatus();
  return {result == cudaErrorMemoryAllocation ? absl::StatusCode::kResourceExhausted
                                              : absl::StatusCode::kInternal,
          absl::StrCat("cuda:", index, " failed in ", std::string(doing), ": ",
                       cudaGetErrorString(result))};
}

std::optional<std::string> StickyCudaError() {
  const std::scoped_lock lock(sticky_mutex);
  return sticky_error;
}

absl::StatusOr<int> CountCudaDevices() {
  int count = 0;
  const cudaError_t result = cudaGetDeviceCount(&count);
  if (Succeeded(result, 0) && count > 0) return count;
  if (result == cudaSuccess || result == cudaErrorNoDevice)
    return absl::NotFoundError("the driver shows no GPU");
  if (result != cudaErrorInsufficientDriver && result != cudaErrorStubLibrary) {
    return absl::FailedPreconditionError(
        absl::StrCat("CUDA cannot start: ", cudaGetErrorString(result)));
  }
  int version = 0;
  if (result == cudaErrorInsufficientDriver && Succeeded(cudaDriverGetVersion(&version), 0) &&
      version > 0) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "the NVIDIA driver is too old: it runs CUDA %d.%d; install driver %d or later",
        version / 1000, version % 1000 / 10, kOldestDriver));
  }
  if (access("/dev/nvidiactl", F_OK) == 0) {
    return absl::FailedPreconditionError(
        absl::StrFormat("there is an NVIDIA GPU, but libcuda.so.1 cannot be loaded; it comes with "
                        "driver %d or later",
                        kOldestDriver));
  }
  return absl::NotFoundError(
      absl::StrFormat("there is no NVIDIA driver; a GPU needs %d or later", kOldestDriver));
}

absl::StatusOr<int64_t> FreeCudaBytes(int index) {
  size_t free = 0;
  size_t total = 0;
  RETURN_IF_ERROR(StatusOf(SelectGpu(index), index, "starting"));
  // The stream-ordered allocator releases its unused memory when the device is synchronised.
  RETURN_IF_ERROR(StatusOf(cudaDeviceSynchronize(), index, "a wait"));
  RETURN_IF_ERROR(StatusOf(cudaMemGetInfo(&free, &total), index, "measuring its memory"));
  return static_cast<int64_t>(free);
}

}  // namespace spindrift
