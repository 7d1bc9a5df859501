// Divides one device's time among sessions, in slices that end between kernels, or on the cpu also
// within a long kernel. Thread-safe.
//
// Several sessions hold slices at once, so that one's fixed costs overlap another's work. Slices
// are granted round-robin among owners, and then among each owner's sessions. While an interactive
// session wants the device, batch sessions share a single slot for a fifth of the time.
#pragma once

#include <atomic>
#include <map>
#include <string>
#include <vector>

#include <absl/synchronization/mutex.h>

namespace spindrift::server {

class TimeSlicer {
 public:
  // One session's request for the device. Only the thread that steps it may call the methods, apart
  // from Detach.
  class Task {
   public:
    Task(TimeSlicer& slicer, std::string owner, bool is_interactive)
        : slicer_(slicer), owner_(std::move(owner)), is_interactive_(is_interactive) {}
    ~Task() { Detach(); }

    // Whether the task may continue without calling Await. `now` is from Trace::Now().
    bool HasTimeLeft(double now) const { return now < ends_.load(std::memory_order_relaxed); }
    // Yields to the next task, and returns once this one has a slice again or is interrupted.
    void Await();
    // Whether the task should use only one thread during this slice.
    bool is_crowded() const { return is_crowded_; }
    // Takes the task out of the scheduling for good, so that Await never blocks again. Any thread
    // may call it.
    void Detach();

   private:
    friend class TimeSlicer;

    bool AwaitBriefly();

    TimeSlicer& slicer_;
    const std::string owner_;
    const bool is_interactive_;
    std::atomic<double> ends_ = 0;
    std::atomic<bool> is_crowded_ = false;
    // The slicer's mutex guards the remaining members.
    double began_ = 0;
    bool is_granted_ = false;
    bool is_detached_ = false;
  };

  explicit TimeSlicer(int slots) : slots_(slots) {}

  size_t waiting() const;

 private:
  void Withdraw(Task& task) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Grant() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool GrantNext(bool interactive, double now) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const int slots_;
  mutable absl::Mutex mutex_;
  // The waiters are in order of arrival.
  std::vector<Task*> holders_ ABSL_GUARDED_BY(mutex_), waiters_ ABSL_GUARDED_BY(mutex_);
  int64_t grants_ ABSL_GUARDED_BY(mutex_) = 0;
  std::map<std::string, int64_t> last_grants_ ABSL_GUARDED_BY(mutex_);
  // When a batch session may next run beside an interactive one.
  double batch_due_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace spindrift::server
