// The state behind the runtime's entry points. One lock covers all of it.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "tests/emulator/emulator.h"
#include "tests/emulator/fault.h"
#include "tests/emulator/memory.h"
#include "tests/emulator/ptx/module.h"

namespace spindrift::emulator {

// A stream runs its work only when something waits for it, so that a missing wait changes results.
struct Stream : std::enable_shared_from_this<Stream> {
  int gpu = 0;
  std::deque<std::function<void()>> work;
  int64_t queued = 0;

  void Queue(std::function<void()> more) {
    work.push_back(std::move(more));
    ++queued;
  }
  // Runs work until the first `count` items that were ever queued are done. May throw a Fault.
  void RunTo(int64_t count);
};

struct Kernel {
  // The PTX of the kernel's module, which is parsed at the first launch.
  struct Image {
    std::string_view ptx;
    std::unique_ptr<Module> module;
  };

  Image* image;
  std::string name;
  int64_t launches = 0;
};

// A launch with a copy of its arguments.
struct KernelLaunch {
  KernelLaunch(const void* entry, dim3 grid, dim3 block, void** values);
  void Run() const;

  int gpu;
  Kernel* kernel;
  Function* function;
  uint32_t blocks, threads;
  std::vector<std::string> arguments;
};

struct Machine {
  static Machine& Get();

  bool HasFault(std::string_view name) const;
  // Throws a Fault unless the stream has been created and not yet destroyed.
  Stream& Find(cudaStream_t stream);
  void Drain(Stream& stream);
  // Returns the host address of the GPU's own memory or of pinned memory. Any other is a Fault.
  static std::byte* Translate(const void* memory, size_t bytes, int gpu);

  std::mutex mutex;
  Settings settings;
  Counts counts;
  Watch* watch = nullptr;
  cudaError_t sticky = cudaSuccess;
  std::string last_fault;
  std::deque<Kernel::Image> images;
  std::map<const void*, Kernel> kernels;
  std::map<cudaStream_t, std::shared_ptr<Stream>> streams;
  // Indexed by GPU; see LaunchContext.
  std::array<uint64_t, 64> peers = {}, pool_peers = {};
};

// As in CUDA, each thread has its own current GPU and last error.
int& CurrentGpu();
cudaError_t& LastError();

// Wraps every entry point: takes the lock, counts the call, and records and returns its error.
// After a sticky error, `work` is not called.
cudaError_t Call(const std::function<cudaError_t(Machine&)>& work);

}  // namespace spindrift::emulator
