// Runs a kernel: its warps one after another, and each warp's lanes in step.
#pragma once

#include <span>

#include "tests/emulator/ptx/program.h"

namespace spindrift::emulator {

// Counts the loads from some memory, and the 32-byte sectors that each takes for its warp.
struct Watch {
  uint64_t address = 0;
  size_t bytes = 0;
  int64_t loads = 0, sectors = 0;
};

// What a launch may touch beside its own GPU's memory and pinned memory.
struct Surroundings {
  int gpu = 0;
  // Sets of GPUs: those whose plain memory it may read, and those whose pools.
  uint64_t peers = 0, pool_peers = 0;
  Watch* watch = nullptr;
};

struct Warp {
  static constexpr int64_t kStackBytes = 32 << 10;

  Surroundings surroundings;
  // The running function's.
  Row* rows = nullptr;
  // The lanes' stacks, one after another, and how much of each the frames so far take.
  uint64_t stacks = 0;
  int64_t stack_used = 0;
};

// `arguments` has the bytes of each parameter. Throws a Fault.
void RunKernel(Function& kernel, uint32_t blocks, uint32_t threads,
               std::span<const std::string> arguments, const Surroundings& surroundings);

}  // namespace spindrift::emulator
