#include "tests/emulator/machine.h"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iostream>

#include "gpu/device/stopwatch.h"

namespace spindrift::emulator {
namespace {

// Returns a kernel's name as it is written in the source.
std::string ShortName(const std::string& symbol) {
  const std::unique_ptr<char, void (*)(void*)> whole(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  if (!whole) return symbol;
  const std::string name = whole.get();
  const size_t first = name.find('<') + 1;
  return name.substr(first, name.find(">(") - first);
}

void WriteReport() {
  const std::string path = Machine::Get().settings.report;
  if (path.empty()) return;
  std::string lines;
  for (const auto& [name, launches] : TakeLaunches())
    lines += std::to_string(launches) + " " + name + "\n";
  std::ofstream(path, std::ios::app) << lines;
}

Machine* MakeMachine() {
  auto* machine = new Machine;
  Settings& settings = machine->settings;
  if (const char* text = std::getenv("SPINDRIFT_EMULATED_GPUS"))
    settings.gpus = std::clamp(static_cast<int>(std::strtol(text, nullptr, 10)), 0, 64);
  if (const char* text = std::getenv("SPINDRIFT_EMULATED_FREE_MIB"))
    settings.free_mib = std::strtol(text, nullptr, 10);
  if (const char* text = std::getenv("SPINDRIFT_EMULATED_FAULT")) settings.fault = text;
  if (const char* text = std::getenv("SPINDRIFT_EMULATED_REPORT")) settings.report = text;
  const std::set<std::string> faults = {"",       "old-driver", "no-memory", "no-pinned",
                                        "sticky", "no-peers",   "no-pools"};
  if (!faults.contains(settings.fault) && !settings.fault.starts_with('/')) {
    std::fputs(
        ("emulator: SPINDRIFT_EMULATED_FAULT names no fault: " + settings.fault + "\n").c_str(),
        stderr);
    std::_Exit(2);
  }
  std::atexit(WriteReport);
  return machine;
}

}  // namespace

void Stream::RunTo(int64_t count) {
  while (queued - std::ssize(work) < count) {
    const std::function<void()> next = std::move(work.front());
    work.pop_front();
    next();
  }
}

KernelLaunch::KernelLaunch(const void* entry, dim3 grid, dim3 block, void** values)
    : gpu(CurrentGpu()), blocks(grid.x), threads(block.x) {
  const auto found = Machine::Get().kernels.find(entry);
  if (found == Machine::Get().kernels.end() || grid.y * grid.z * block.y * block.z != 1 ||
      blocks == 0 || threads == 0 || threads > 1024)
    throw Fault(cudaErrorLaunchFailure, "a launch of no kernel, or with a grid that it cannot run");
  kernel = &found->second;
  Kernel::Image& image = *kernel->image;
  if (!image.module) image.module = std::make_unique<Module>(image.ptx);
  function = &image.module->Find(kernel->name);
  for (const Variable& parameter : function->parameters)
    arguments.emplace_back(static_cast<const char*>(*values++), parameter.bytes);
}

void KernelLaunch::Run() const {
  Machine& machine = Machine::Get();
  ++kernel->launches;
  ++machine.counts.kernels;
  LaunchContext context = {.gpu = gpu, .watch = machine.watch};
  // With peer access on, a real GPU would let any kernel read another GPU's memory by mistake.
  // Only the copy kernel is meant to, so only it may here.
  if (kernel->name.find("9CopyWords") != std::string::npos) {
    context.peers = machine.peers[gpu];
    context.pool_peers = machine.pool_peers[gpu];
  }
  try {
    RunKernel(*function, blocks, threads, arguments, context);
  } catch (const Fault& fault) {
    throw Fault(fault.error,
                ShortName(kernel->name) + " on cuda:" + std::to_string(gpu) + ": " + fault.what());
  }
}

// The machine is never destroyed, since nvcc's code calls it before and after main.
Machine& Machine::Get() {
  static Machine* const machine = MakeMachine();
  return *machine;
}

bool Machine::HasFault(std::string_view name) const {
  if (!settings.fault.starts_with('/')) return settings.fault == name;
  std::string named;
  std::ifstream(settings.fault) >> named;
  return named == name;
}

Stream& Machine::Find(cudaStream_t stream) {
  const auto found = streams.find(stream);
  if (found == streams.end())
    throw Fault(cudaErrorLaunchFailure, "a call on the default stream, or on one that is gone");
  return *found->second;
}

void Machine::Drain(Stream& stream) {
  if (HasFault("sticky")) throw Fault(cudaErrorIllegalAddress, "a sticky error, as it was told to");
  stream.RunTo(stream.queued);
}

std::byte* Machine::Translate(const void* memory, size_t bytes, int gpu) {
  const Block* block = FindBlock(AddressOf(memory));
  if (block == nullptr || !block->Contains(AddressOf(memory), bytes) || !block->is_usable)
    throw Fault(cudaErrorIllegalAddress, "a copy, a sort or a scan outside any allocation");
  if (block->owner != gpu && block->owner != kPinned)
    throw Fault(cudaErrorIllegalAddress, "a copy, a sort or a scan in another device's memory");
  return BytesAt(AddressOf(memory));
}

int& CurrentGpu() {
  thread_local int gpu = 0;
  return gpu;
}

cudaError_t& LastError() {
  thread_local cudaError_t error = cudaSuccess;
  return error;
}

cudaError_t Call(const std::function<cudaError_t(Machine&)>& work) {
  Machine& machine = Machine::Get();
  const std::scoped_lock lock(machine.mutex);
  ++machine.counts.calls;
  const Stopwatch stopwatch;
  cudaError_t result = machine.sticky;
  try {
    if (result == cudaSuccess) result = work(machine);
  } catch (const Fault& fault) {
    result = machine.sticky = fault.error;
    machine.last_fault = fault.what();
    std::cerr << "emulator: " + machine.last_fault + "\n";
  }
  machine.counts.seconds += stopwatch.Seconds();
  if (result != cudaSuccess) LastError() = result;
  return result;
}

void Configure(const Settings& settings) {
  Machine& machine = Machine::Get();
  const std::scoped_lock lock(machine.mutex);
  machine.settings = settings;
  machine.sticky = LastError() = cudaSuccess;
  machine.peers = machine.pool_peers = {};
}

Counts TakeCounts() {
  const std::scoped_lock lock(Machine::Get().mutex);
  return std::exchange(Machine::Get().counts, {});
}

std::map<std::string, int64_t> TakeLaunches() {
  const std::scoped_lock lock(Machine::Get().mutex);
  std::map<std::string, int64_t> launches;
  for (auto& [entry, kernel] : Machine::Get().kernels)
    launches[ShortName(kernel.name)] = std::exchange(kernel.launches, 0);
  return launches;
}

std::string LastFault() {
  const std::scoped_lock lock(Machine::Get().mutex);
  return Machine::Get().last_fault;
}

void SetWatch(Watch* watch) {
  const std::scoped_lock lock(Machine::Get().mutex);
  Machine::Get().watch = watch;
}

}  // namespace spindrift::emulator
