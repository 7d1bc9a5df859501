// The arguments of a kernel launch on a GPU. They are stored in device memory, and the CUDA
// kernel's only parameters are their address and that of its stream's halt flag. A graph therefore
// holds nothing that changes from step to step, and can be launched again without an update.
#pragma once

#include "gpu/device/kernel.h"

namespace spindrift {

inline constexpr int kThreadsPerBlock = 128;

// The header of a launch's arguments. The kernel's struct follows it in memory.
struct alignas(16) LaunchHead {
  Domain domain;
  int32_t calls = 0;
  // The number of threads that have work; a graph may start more. It is less than `calls` only for
  // a kernel with a workspace, whose threads then run several calls each.
  int32_t threads = 0;
  Tally* tally = nullptr;
  std::byte* workspaces = nullptr;
};

}  // namespace spindrift
