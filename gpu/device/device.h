// The interface to a processor that runs kernels: one in-order queue of work, like a CUDA stream.
// Each session has its own.
//
// One thread at a time may call a Device. Calls queue work and may return before it is done. The
// first failure is sticky: later work is dropped, and every Sync() returns that failure. If the
// thread is interrupted (see interrupt.h), a launch throws and a wait fails.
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
  // A histogram of the calls' durations. kBucketSeconds has the inclusive upper bounds, and the
  // last bucket counts the calls that took longer. The counts are not cumulative.
  std::array<int64_t, kBucketSeconds.size() + 1> buckets = {};
};
// Keyed by launch label. Labels are string literals, so the keys stay valid.
using KernelTimes = std::map<std::string_view, KernelTime>;

class Device {
 public:
  // Receives callbacks about a device's work, on the thread that calls the device.
  class Observer {
   public:
    virtual ~Observer() = default;
    // Called before and after a kernel is queued. They may block, and may download from the device.
    virtual void BeforeLaunch(Device& device, const char* label) = 0;
    virtual void AfterLaunch(Device& device, const char* label) = 0;
    // Called between the time slices of a long kernel on the cpu. It may block.
    virtual void DuringLaunch(Device& /*device*/) {}
    virtual void OnTimed(const Device& device, const char* label, double seconds,
                         double ended_ago) = 0;
  };

  // A copy of whole 32-bit words into this device's memory. `source` owns the memory at `from`, and
  // is either this device or one that it is connected to.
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
  // The bytes allocated in the device's own memory, and those spilled to slower memory.
  int64_t bytes_held() const { return cap_.held(); }
  int64_t bytes_spilled() const { return cap_.spilled(); }
  // After this call, an allocation that does not fit within `bytes` is spilled.
  void LimitMemory(int64_t bytes) { cap_.set_limit(bytes); }

  template <class Kernel>
  void Launch(const char* label, const Domain& domain, const Kernel& kernel) {
    static_assert(std::is_trivially_copyable_v<Kernel>);
    if (ok() && domain.end > domain.begin)
      LaunchObserved(label, kKernelCode<Kernel>, &kernel, domain);
  }

  // `check` is called with the new total, in bytes, before the device's memory grows. An error from
  // it fails the device. Memory that the cpu spills to files is not counted.
  void set_memory_check(std::function<absl::Status(int64_t)> check) {
    memory_check_ = std::move(check);
  }
  // The observer must outlive the device.
  void set_observer(Observer* observer) { observer_ = observer; }
  // Set while other sessions compete for the thread pool. The device then runs kernels on the
  // calling thread alone.
  void set_contended(bool is_contended) { is_contended_ = is_contended; }
  // After this call, new allocations are zeroed, so that partly written arrays can be inspected.
  void ClearNewMemory() { zeroes_new_memory_ = true; }

  // Waits for all queued work.
  absl::Status Sync() { return SyncSince(syncs_); }
  // Waits for the work that had been queued when syncs() returned `count`. If there has been a Sync
  // since then, it returns at once.
  absl::Status SyncSince(int64_t count);
  int64_t syncs() const { return syncs_; }
  // Call this between the iterations of a loop that launches the same kernels each time. It lets a
  // GPU replay such an iteration as a CUDA graph.
  virtual void EndRound() {}
  // Waits, and returns what kernels have tallied since the last call.
  virtual absl::StatusOr<Tally> TakeTally() = 0;
  // Like TakeTally, but writes the tally to device memory, for a kernel to read. It need not wait.
  virtual void MoveTally(Tally* to);
  // Whether calls return before their work is done. Such a device idles whenever the host has
  // waited for it, so waits are worth avoiding.
  bool is_async() const { return target_ == Target::kCuda || target_ == Target::kStrict; }
  // Whether a stage may defer its error checks to a later wait. That is not allowed while the run
  // is being inspected, because an inspection needs each fault at once.
  bool runs_ahead() const { return is_async() && !zeroes_new_memory_; }
  // The timings of the work that has finished since ClearTimes. Clearing keeps each label, with
  // zero calls, so that its next call allocates nothing.
  const KernelTimes& times() const { return times_; }
  void ClearTimes() {
    for (auto& [label, time] : times_) time = {};
  }

  // A stable sort of key-value pairs by key. The device may compare only the key bits that are set
  // in `bits`. If those bits do not determine the keys' order, the order of the result is
  // unspecified.
  virtual void SortPairs(const char* label, const uint64_t* keys, const int32_t* values,
                         uint64_t* sorted_keys, int32_t* sorted_values, int32_t count,
                         uint64_t bits) = 0;
  // Replaces each value with the sum of those before it.
  virtual void ExclusiveScan(const char* label, int64_t* values, int32_t count) = 0;

  // Allocates device memory, which host code must not touch. Use it through Buffer. Returns null
  // after a failure.
  void* Allocate(size_t bytes);
  void Free(void* memory);
  // Lets the memory cap move a block, with its content, into or out of the device's own memory.
  // Returns the block's current address.
  void* Relocate(void* memory, size_t bytes) {
    return cap_.spilled() > 0 && memory != nullptr && cap_.ShouldMove(memory) ? Move(memory, bytes)
                                                                              : memory;
  }
  // Allocates host memory that Download may write. Use it through HostBuffer.
  virtual void* AllocatePinned(size_t bytes) = 0;
  virtual void FreePinned(void* memory, size_t bytes) = 0;

  // `host` may be reused as soon as this returns.
  virtual void Upload(void* to, const void* host, size_t bytes) = 0;
  // `pinned` may not be touched before the next Sync().
  virtual void Download(void* pinned, const void* from, size_t bytes) = 0;
  // Copies between two addresses on this device.
  virtual void Copy(void* to, const void* from, size_t bytes) = 0;

  // Whether the two devices are of one kind, so that they can be connected and copy from each
  // other.
  bool CanAccess(const Device& other) const { return target_ == other.target_; }
  // Lets messages pass between `other`, this device and the devices already connected to this one.
  // CanAccess(other) must hold. After this call, the connected devices together may be called by
  // only one thread at a time.
  virtual void Connect(Device& /*other*/) {}
  // Call this before allocating memory that MPI will read or write, because such memory cannot come
  // from CUDA's memory pools.
  virtual void PrepareForMpi() {}
  // Starts copies that are ordered after the work already queued on both devices. Later work runs
  // concurrently with them until AwaitMessages has been called on all the connected devices, and
  // until then it may touch neither their sources nor their destinations.
  virtual void Receive(std::span<const Message> messages) = 0;
  virtual void AwaitMessages() {}

 protected:
  virtual void Wait() = 0;
  virtual void Enqueue(const char* label, const KernelCode& code, const void* kernel,
                       const Domain& domain) = 0;
  // Returns null if there is not enough memory.
  virtual void* AllocateBytes(size_t bytes, bool is_spilled) = 0;
  virtual void FreeBytes(void* memory, bool is_spilled) = 0;
  // Where spilled blocks are kept, in words for an error message.
  virtual std::string SpillLocation() const { return "the host's memory"; }

  bool ok() const { return status_.ok(); }
  const absl::Status& status() const { return status_; }
  void Fail(const absl::Status& status) { status_.Update(status); }
  void AddTime(const char* label, double seconds, double ended_ago = 0);
  // Call this between two time slices of a launch. It may block, or throw Interrupted.
  void PauseLaunch();
  bool is_contended() const { return is_contended_; }

 private:
  void LaunchObserved(const char* label, const KernelCode& code, const void* kernel,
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
  bool is_contended_ = false;
  bool zeroes_new_memory_ = false;
};

}  // namespace spindrift
