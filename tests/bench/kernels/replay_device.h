// A cpu device of one thread, which can run a launch again and again from the same memory.
#pragma once

#include <cstring>
#include <functional>
#include <numeric>

#include <absl/functional/function_ref.h>
#include <tbb/task_arena.h>

#include "gpu/device/cpu/run_sort.h"
#include "gpu/device/device.h"
#include "tests/bench/kernels/tally_work.h"

namespace spindrift::bench {

class ReplayDevice final : public Device {
 public:
  // A kernel's launch, a sort or a scan.
  struct PendingLaunch {
    const char* label;
    int lanes;
    absl::FunctionRef<Tally()> run;
    // Counts the launch's work, which also runs it.
    absl::FunctionRef<Work()> count;
  };

  explicit ReplayDevice(Target target) : Device("cpu", target) {}

  // Called before each launch runs. It must leave the memory as it found it.
  std::function<void(const PendingLaunch&)> on_launch;

  using Memory = std::map<char*, std::string>;
  Memory Save() const {
    Memory saved;
    for (const auto& [start, bytes] : blocks_) saved.emplace(start, std::string(start, bytes));
    return saved;
  }
  static void Restore(const Memory& saved) {
    for (const auto& [start, bytes] : saved) std::ranges::copy(bytes, start);
  }

  absl::StatusOr<Tally> TakeTally() override { return std::exchange(tally_, {}); }
  void SortPairs(const char* label, const uint64_t* keys, const int32_t* values,
                 uint64_t* sorted_keys, int32_t* sorted_values, int32_t count,
                 uint64_t /*bits*/) override {
    RunRoutine(label, 2 * (sizeof *keys + sizeof *values) * count,
               [&] { sorter_.Sort(keys, values, sorted_keys, sorted_values, count); });
  }
  void ExclusiveScan(const char* label, int64_t* values, int32_t count) override {
    RunRoutine(label, 2 * sizeof *values * count,
               [&] { std::exclusive_scan(values, values + count, values, int64_t{0}); });
  }
  void* AllocatePinned(size_t bytes) override { return std::malloc(bytes); }
  void FreePinned(void* memory, size_t /*bytes*/) override { std::free(memory); }
  void Upload(void* to, const void* host, size_t bytes) override { std::memcpy(to, host, bytes); }
  void Download(void* pinned, const void* from, size_t bytes) override {
    std::memcpy(pinned, from, bytes);
  }
  void Copy(void* to, const void* from, size_t bytes) override { std::memcpy(to, from, bytes); }
  void Receive(std::span<const Message> messages) override {
    for (const Message& message : messages) Copy(message.to, message.from, message.bytes);
  }

 private:
  void Wait() override {}
  void Enqueue(const char* label, const KernelCode& code, const void* kernel,
               const Domain& domain) override {
    const auto run = [&] {
      Tally tally;
      code.Run(target(), {kernel, domain, 0, code.Calls(domain, target()), &tally});
      return tally;
    };
    const auto count = [&] { return TallyWork(code, kernel, domain, lanes()); };
    if (on_launch) on_launch({label, code.takes_lanes ? lanes() : 1, run, count});
    tally_.Add(run());
  }
  // A sort or a scan counts as reading each byte of its input and writing each of its output.
  void RunRoutine(const char* label, size_t bytes, absl::FunctionRef<void()> routine) {
    const auto run = [&] { return own_thread_.execute(routine), Tally{}; };
    const auto count = [&] { return Work{{}, static_cast<int64_t>(bytes)}; };
    if (on_launch) on_launch({label, 1, run, count});
    run();
  }
  void* AllocateBytes(size_t bytes, bool /*is_spilled*/) override {
    char* start = static_cast<char*>(std::aligned_alloc(64, (bytes + 63) / 64 * 64));
    blocks_[start] = bytes;
    return std::memset(start, 0, bytes);
  }
  void FreeBytes(void* memory, bool /*is_spilled*/) override {
    blocks_.erase(static_cast<char*>(memory));
    std::free(memory);
  }

  std::map<char*, size_t> blocks_;
  RunSorter sorter_;
  tbb::task_arena own_thread_{1};
  Tally tally_;
};

}  // namespace spindrift::bench
