// The threads that the cpu devices of one process share, and the clock for their time slices.
// Thread-safe.
#pragma once

#include <memory>
#include <thread>

#include <absl/synchronization/notification.h>
#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include "gpu/device/kernel.h"

namespace spindrift {

class ThreadPool {
 public:
  explicit ThreadPool(int threads);
  ~ThreadPool();

  int threads() const { return threads_; }
  // Runs `work` in the pool's TBB arena. It blocks while all the threads are busy.
  template <class Work>
  void Run(const Work& work) {
    runs_.fetch_add(1, std::memory_order_relaxed);
    arena_.execute(work);
  }
  // How many times Run has been entered.
  int64_t runs() const { return runs_.load(std::memory_order_relaxed); }
  // The slice lasts between one and two ticks of the clock.
  TimeSlice StartSlice() const { return {&ticks_, ticks_.load(std::memory_order_relaxed) + 1}; }

 private:
  // Kernels read `ticks_` constantly, so no frequently written variable may share its cache line.
  alignas(64) std::atomic<int64_t> ticks_ = 0;
  alignas(64) std::atomic<int64_t> runs_ = 0;
  int threads_;
  std::unique_ptr<tbb::global_control> oversubscription_;
  tbb::task_arena arena_;
  absl::Notification stop_;
  std::thread clock_;
};

}  // namespace spindrift
