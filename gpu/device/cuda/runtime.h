// The rules for calling the CUDA runtime. Thread-safe.
#pragma once

#include <string_view>

#include <absl/status/status.h>
#include <cuda_runtime.h>

namespace spindrift {

// Makes a GPU this thread's current one. Nothing else may call cudaSetDevice.
cudaError_t SelectGpu(int index);

// Every result passes through one of these two. A failed call leaves its error for the thread's
// next caller, such as CUB, to find; they clear it, and note one that CUDA does not recover from.
bool Succeeded(cudaError_t result, int index);
// RESOURCE_EXHAUSTED where memory ran out, and INTERNAL for any other failure.
absl::Status StatusOf(cudaError_t result, int index, std::string_view doing);

}  // namespace spindrift
