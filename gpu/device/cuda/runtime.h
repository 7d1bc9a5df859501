// Device selection and error handling for every call of the CUDA runtime. Thread-safe.
#pragma once

#include <string_view>

#include <absl/status/status.h>
#include <cuda_runtime.h>

namespace spindrift {

// Makes a GPU this thread's current one. Nothing else may call cudaSetDevice.
cudaError_t SelectGpu(int index);

// Every CUDA result must pass through Succeeded or StatusOf. A failed call leaves its error behind
// for the thread's next caller, such as CUB. These two functions clear it, and record it for
// StickyCudaError if CUDA cannot recover from it.
bool Succeeded(cudaError_t result, int index);
// The code is RESOURCE_EXHAUSTED if memory ran out, and INTERNAL for any other failure.
absl::Status StatusOf(cudaError_t result, int index, std::string_view doing);

}  // namespace spindrift
