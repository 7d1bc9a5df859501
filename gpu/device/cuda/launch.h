// What a kernel on a GPU is told. It lies in device memory, and the kernel's parameters are its
// address and that of its stream's halt flag. So a graph holds nothing that changes from step to
// step, and can be launched again as it is.
#pragma once

#include "gpu/device/kernel.h"

namespace spindrift {

inline constexpr int kThreadsPerBlock = 128;

// The kernel's own struct follows it.
struct alignas(16) LaunchHead {
  Domain domain;
  int32_t calls = 0;
  // The threads that have work; a graph may start more. It is under `calls` only for a kernel with
  // a workspace, whose threads then take several calls each.
  int32_t threads = 0;
  Tally* tally = nullptr;
  std::byte* workspaces = nullptr;
};

}  // namespace spindrift
