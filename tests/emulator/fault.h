#pragma once

#include <stdexcept>
#include <string>

#include <cuda_runtime.h>

namespace spindrift::emulator {

// Something that a GPU would stop for, or that the emulator cannot run. It becomes a sticky error.
struct Fault : std::runtime_error {
  Fault(cudaError_t error, const std::string& what) : std::runtime_error(what), error(error) {}

  cudaError_t error;
};

}  // namespace spindrift::emulator
