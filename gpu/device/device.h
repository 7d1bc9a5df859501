// One ordered queue of work on a processor. Each session has its own.
//
// One thread at a time may call a Device. Calls queue work and may return before it is done. The
// first failure sticks: later work is dropped and every Sync() returns it. If the thread is
// interrupted (see interrupt.h), a launch throws and a wait fails.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "gpu/device/kernel.h"
#include "gpu/device/memory_cap.h"
#include "status_macros.h"

namespace spindrift {

struct KernelTime {
  static constexpr std::array<double, 6> kBucketSeconds = {1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1};

  int64_t calls = 0;
  double seconds = 0;
  // The calls that took up to each of those times and more than the one before, then the rest.
  std::array<int64_t, kBucketSeconds.size() + 1> buckets = {};
};
// By label. Labels are string literals.
using KernelTimes = std::map<std::string_view, KernelTime>;

class Device {
 public:
  // Hears of a device's work, on the thread that calls the device.
  class Observer {
   public:
    virtual ~Observer() = default;
    // Before and after a kernel is queued. They may block, and may download from the device.
    virtual void BeforeLaunch(Device& device, const char* label) = 0;
    virtual void AfterLaunch(Device& device, const char* label) = 0;
    // Between the time slices of a long kernel on the cpu. It may block.
    virtual void DuringLaunch(Device& /*device*/) {}
    virtual void OnTimed(const Device& device, const char* label, double seconds,
                         double ended_ago) = 0;
  };

  // Whole words, from the memory of `source`: this device, or one that it is connected to.
  struct Message {
    void* to;
    Device* source;
    const void* from;
    size_t bytes;
  };

  Device(std::string name, Target target) : name_(std::move(name)), target_(target) {}
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  const std::string& name() const { return name_; }
  Target target() const { return target_; }
  int lanes() const { return LanesOf(target_); }
  // In its own memory, and beyond it.
  int64_t bytes_held() const { return cap_.held(); }
  int64_t bytes_spilled() const { return cap_.spilled(); }
  // From now on, what does not fit in so much is spilled.
  void LimitMemory(int64_t bytes) { cap_.set_limit(bytes); }

  template <class Kernel>
  void Launch(const char* label, const Domain& domain, const Kernel& kernel) {
    static_assert(std::is_trivially_copyable_v<Kernel>);
    if (ok() && domain.end > domain.begin) Observed(label, kKernelCode<Kernel>, &kernel, domain);
  }

  // `check` is asked before the device's memory grows to so many bytes, and an error fails the
  // device. What the cpu spills to files is not counted.
  void set_memory_check(std::function<absl::Status(int64_t)> check) {
    memory_check_ = std::move(check);
  }
  // It must outlive the device.
  void set_observer(Observer* observer) { observer_ = observer; }
  // Whether other sessions want the processor's threads, so that this one should keep to its own.
  void set_crowded(bool is_crowded) { is_crowded_ = is_crowded; }
  // From now on, new memory is zero. For looking at arrays that are only partly written.
  void ClearNewMemory() { clears_ = true; }

  // Waits for all queued work.
  absl::Status Sync() { return SyncSince(syncs_); }
  // Waits for the work that had been queued when syncs() was `count`, unless a Sync has since.
  absl::Status SyncSince(int64_t count);
  int64_t syncs() const { return syncs_; }
  // Between two rounds of a loop whose rounds launch the same kernels. A GPU replays such rounds.
  virtual void EndRound() {}
  // Waits, and returns what kernels have tallied since the last call.
  virtual absl::StatusOr<Tally> TakeTally() = 0;
  // Puts that in device memory instead, for a kernel to read. It need not wait.
  virtual void MoveTally(Tally* to);
  // Whether calls return before their work is done, so that a wait leaves it idle.
  bool works_later() const { return target_ == Target::kCuda || target_ == Target::kStrict; }
  // Whether a stage may leave its faults for a later wait to find. An inspection wants them at
  // once.
  bool runs_ahead() const { return works_later() && !clears_; }
  // The time of finished work since it was last cleared. A label stays, with no calls, so that its
  // next call allocates nothing.
  const KernelTimes& times() const { return times_; }
  void ClearTimes() {
    for (auto& [label, time] : times_) time = {};
  }

  // Sorts both arrays by key. Equal keys keep their order. It may look at `bits` of the keys alone,
  // and where those do not decide the keys' order, it gives the pairs in any.
  virtual void SortPairs(const char* label, const uint64_t* keys, const int32_t* values,
                         uint64_t* sorted_keys, int32_t* sorted_values, int32_t count,
                         uint64_t bits) = 0;
  // Replaces each value with the sum of those before it.
  virtual void ExclusiveScan(const char* label, int64_t* values, int32_t count) = 0;

  // Device memory, which host code must not touch; Buffer owns it. Null after a failure.
  void* Allocate(size_t bytes);
  void Free(void* memory);
  // Lets a block move into the device's own memory or out of it, with its content. Returns where it
  // now is.
  void* Resettle(void* memory, size_t bytes) {
    return cap_.spilled() > 0 && memory != nullptr && cap_.ShouldMove(memory) ? Move(memory, bytes)
                                                                              : memory;
  }
  // Host memory that Download may write; HostBuffer owns it.
  virtual void* AllocatePinned(size_t bytes) = 0;
  virtual void FreePinned(void* memory, size_t bytes) = 0;

  // `host` may be reused at once.
  virtual void Upload(void* to, const void* host, size_t bytes) = 0;
  // `pinned` may not be touched before the next Sync().
  virtual void Download(void* pinned, const void* from, size_t bytes) = 0;
  // Within its own memory.
  virtual void Copy(void* to, const void* from, size_t bytes) = 0;

  bool Reaches(const Device& other) const { return target_ == other.target_; }
  // Lets messages pass between a device that it Reaches, itself, and those that it is connected to
  // already. From now on, one thread at a time may call any of them.
  virtual void Connect(Device& /*other*/) {}
  // Before it allocates memory that MPI is to read or write, which cannot come from CUDA's pools.
  virtual void ShareWithRanks() {}
  // Starts copies that follow the work queued on both ends. Until AwaitMessages has been called on
  // all the connected devices, later work runs beside them, and may touch neither end.
  virtual void Receive(std::span<const Message> messages) = 0;
  virtual void AwaitMessages() {}

 protected:
  virtual void Wait() = 0;
  virtual void Enqueue(const char* label, const KernelCode& code, const void* kernel,
                       const Domain& domain) = 0;
  // Null where there is no room.
  virtual void* AllocateBytes(size_t bytes, bool is_spilled) = 0;
  virtual void FreeBytes(void* memory, bool is_spilled) = 0;
  // For messages.
  virtual std::string SpillPlace() const { return "the host's memory"; }

  bool ok() const { return status_.ok(); }
  const absl::Status& status() const { return status_; }
  void Fail(const absl::Status& status) { status_.Update(status); }
  void AddTime(const char* label, double seconds, double ended_ago = 0);
  // Between two time slices. It may block, or throw.
  void PauseLaunch();
  bool is_crowded() const { return is_crowded_; }

 private:
  void Observed(const char* label, const KernelCode& code, const void* kernel,
                const Domain& domain);
  void* Move(void* memory, size_t bytes);

  std::string name_;
  Target target_;
  absl::Status status_;
  MemoryCap cap_;
  std::function<absl::Status(int64_t)> memory_check_;
  KernelTimes times_;
  Observer* observer_ = nullptr;
  int64_t syncs_ = 0;
  bool is_crowded_ = false;
  bool clears_ = false;
};

}  // namespace spindrift
