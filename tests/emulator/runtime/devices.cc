// The runtime's calls about devices and errors.
#include "tests/emulator/machine.h"

namespace spindrift::emulator {
namespace {

bool Exists(const Machine& machine, int gpu) { return gpu >= 0 && gpu < machine.settings.gpus; }

}  // namespace

extern "C" {

cudaError_t cudaGetDeviceCount(int* count) {
  // Unlike the other calls, this one still works after a sticky error.
  Machine& machine = Machine::Get();
  const std::scoped_lock lock(machine.mutex);
  ++machine.counts.calls;
  if (machine.HasFault("old-driver")) return LastError() = cudaErrorInsufficientDriver;
  *count = machine.settings.gpus;
  return *count > 0 ? cudaSuccess : LastError() = cudaErrorNoDevice;
}

cudaError_t cudaDriverGetVersion(int* version) {
  return Call([&](Machine& machine) {
    *version = machine.HasFault("old-driver") ? 12080 : CUDART_VERSION;
    return cudaSuccess;
  });
}

cudaError_t cudaSetDevice(int gpu) {
  return Call([&](Machine& machine) {
    if (!Exists(machine, gpu)) return cudaErrorInvalidDevice;
    CurrentGpu() = gpu;
    return cudaSuccess;
  });
}

cudaError_t cudaSetDeviceFlags(unsigned /*flags*/) {
  return Call([](Machine&) { return cudaSuccess; });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int gpu) {
  return Call([&](Machine& machine) {
    if (attribute != cudaDevAttrMemoryPoolsSupported || !Exists(machine, gpu))
      return cudaErrorInvalidValue;
    *value = machine.HasFault("no-pools") ? 0 : 1;
    return cudaSuccess;
  });
}

cudaError_t cudaDeviceCanAccessPeer(int* can, int gpu, int peer) {
  return Call([&](Machine& machine) {
    if (!Exists(machine, gpu) || !Exists(machine, peer)) return cudaErrorInvalidDevice;
    *can = gpu != peer && !machine.HasFault("no-peers") ? 1 : 0;
    return cudaSuccess;
  });
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned /*flags*/) {
  return Call([&](Machine& machine) {
    if (!Exists(machine, peer) || peer == CurrentGpu()) return cudaErrorInvalidDevice;
    uint64_t& peers = machine.peers[CurrentGpu()];
    if ((peers >> peer & 1) != 0) return cudaErrorPeerAccessAlreadyEnabled;
    peers |= uint64_t{1} << peer;
    return cudaSuccess;
  });
}

// A pool's handle is the address of its GPU's entry.
cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* pool, int gpu) {
  return Call([&](Machine& machine) {
    if (!Exists(machine, gpu)) return cudaErrorInvalidDevice;
    *pool = reinterpret_cast<cudaMemPool_t>(&machine.pool_peers[gpu]);
    return machine.HasFault("no-pools") ? cudaErrorNotSupported : cudaSuccess;
  });
}

cudaError_t cudaMemPoolSetAccess(cudaMemPool_t pool, const cudaMemAccessDesc* list, size_t count) {
  return Call([&](Machine& machine) {
    const auto owner = reinterpret_cast<uint64_t*>(pool) - machine.pool_peers.data();
    for (const cudaMemAccessDesc& access : std::span(list, count))
      machine.pool_peers.at(access.location.id) |= uint64_t{1} << owner;
    return cudaSuccess;
  });
}

cudaError_t cudaGetLastError() {
  const cudaError_t last = std::exchange(LastError(), cudaSuccess);
  const cudaError_t sticky = Call([](Machine&) { return cudaSuccess; });
  return sticky != cudaSuccess ? sticky : last;
}

const char* cudaGetErrorString(cudaError_t error) {
  switch (error) {
    case cudaErrorMemoryAllocation:
      return "out of memory";
    case cudaErrorIllegalAddress:
      return "an illegal memory access was encountered";
    case cudaErrorMisalignedAddress:
      return "misaligned address";
    case cudaErrorIllegalInstruction:
      return "an illegal instruction was encountered";
    case cudaErrorInvalidResourceHandle:
      return "invalid resource handle";
    case cudaErrorInvalidValue:
      return "invalid argument";
    default:
      return "an error of the emulator's";
  }
}

}  // extern "C"
}  // namespace spindrift::emulator
