// The runtime's calls that allocate, free and copy.
#include <cstring>

#include "tests/emulator/machine.h"

namespace spindrift::emulator {
namespace {

int64_t FreeBytes(const Machine& machine, int owner) {
  if (machine.HasFault(owner == kPinned ? "no-pinned" : "no-memory")) return 0;
  return owner == kPinned ? int64_t{16} << 30
                          : (machine.settings.free_mib << 20) - BytesHeld(owner);
}

cudaError_t Allocate(Machine& machine, void** memory, size_t bytes, int owner, Stream* pooled_on) {
  Block* block = std::cmp_greater(bytes, FreeBytes(machine, owner))
                     ? nullptr
                     : AllocateBlock(bytes, owner, pooled_on != nullptr);
  if (block == nullptr) return cudaErrorMemoryAllocation;
  if (pooled_on != nullptr) pooled_on->Queue([block] { block->is_usable = true; });
  *memory = reinterpret_cast<void*>(block->address);  // NOLINT(performance-no-int-to-ptr)
  return cudaSuccess;
}

Block& BlockAt(void* memory, bool is_pinned, bool is_pooled) {
  Block* block = FindBlock(AddressOf(memory));
  if (block == nullptr || block->address != AddressOf(memory) ||
      (block->owner == kPinned) != is_pinned || block->is_pooled != is_pooled)
    throw Fault(cudaErrorIllegalAddress, "a free of what the matching call did not allocate");
  return *block;
}

// CUDA may wait for the GPU here, so this counts as a wait. It does not promise to, so no stream is
// drained.
cudaError_t FreeAtOnce(void* memory, bool is_pinned) {
  return Call([&](Machine& machine) {
    ++machine.counts.host_waits;
    if (memory != nullptr) FreeBlock(BlockAt(memory, is_pinned, /*is_pooled=*/false));
    return cudaSuccess;
  });
}

}  // namespace

extern "C" {

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return Call([&](Machine& machine) {
    *free = FreeBytes(machine, CurrentGpu());
    *total = size_t{80} << 30;
    return cudaSuccess;
  });
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  return Call(
      [&](Machine& machine) { return Allocate(machine, memory, bytes, CurrentGpu(), nullptr); });
}

cudaError_t cudaHostAlloc(void** memory, size_t bytes, unsigned /*flags*/) {
  return Call([&](Machine& machine) { return Allocate(machine, memory, bytes, kPinned, nullptr); });
}

cudaError_t cudaMallocAsync(void** memory, size_t bytes, cudaStream_t handle) {
  return Call([&](Machine& machine) {
    if (machine.HasFault("no-pools")) return cudaErrorNotSupported;
    Stream& stream = machine.Find(handle);
    return Allocate(machine, memory, bytes, stream.gpu, &stream);
  });
}

cudaError_t cudaFree(void* memory) { return FreeAtOnce(memory, /*is_pinned=*/false); }
cudaError_t cudaFreeHost(void* memory) { return FreeAtOnce(memory, /*is_pinned=*/true); }

cudaError_t cudaFreeAsync(void* memory, cudaStream_t handle) {
  return Call([&](Machine& machine) {
    machine.Find(handle).Queue([memory] { FreeBlock(BlockAt(memory, false, /*is_pooled=*/true)); });
    return cudaSuccess;
  });
}

cudaError_t cudaMemsetAsync(void* memory, int value, size_t bytes, cudaStream_t handle) {
  return Call([&](Machine& machine) {
    Stream& stream = machine.Find(handle);
    stream.Queue([=, gpu = stream.gpu] {
      std::memset(Machine::Translate(memory, bytes, gpu), value, bytes);
    });
    return cudaSuccess;
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind /*kind*/,
                            cudaStream_t handle) {
  return Call([&](Machine& machine) {
    Stream& stream = machine.Find(handle);
    const auto is_pageable = [](const void* end) {
      return (AddressOf(end) & kDeviceBit) == 0 && FindBlock(AddressOf(end)) == nullptr;
    };
    // A copy may be on any GPU's stream.
    const auto translate = [=](const void* end, bool is_plain) {
      const Block* block = FindBlock(AddressOf(end));
      return is_plain ? BytesAt(AddressOf(end))
                      : Machine::Translate(end, bytes, block != nullptr ? block->owner : kPinned);
    };
    const bool to_pageable = is_pageable(to);
    const bool from_pageable = is_pageable(from);
    stream.Queue(
        [=] { std::memcpy(translate(to, to_pageable), translate(from, from_pageable), bytes); });
    if (to_pageable || from_pageable) {
      ++machine.counts.pageable_copies;
      ++machine.counts.host_waits;
      machine.Drain(stream);
    }
    return cudaSuccess;
  });
}

}  // extern "C"
}  // namespace spindrift::emulator
