#include "gpu/device/cpu/thread_pool.h"

#include <tbb/info.h>

#include "gpu/device/cpu/cpu_device.h"

namespace spindrift {
namespace {

// The period of the time slices' clock. It is about as long as one session may hold a shared
// device.
constexpr absl::Duration kTick = absl::Milliseconds(20);

}  // namespace

ThreadPool::ThreadPool(int threads) : threads_(threads), arena_(threads) {
  if (threads > tbb::info::default_concurrency()) {
    oversubscription_ = std::make_unique<tbb::global_control>(
        tbb::global_control::max_allowed_parallelism, threads);
  }
  clock_ = std::thread([this] {
    while (!stop_.WaitForNotificationWithTimeout(kTick)) ++ticks_;
  });
}

ThreadPool::~ThreadPool() {
  stop_.Notify();
  clock_.join();
}

std::shared_ptr<ThreadPool> MakeThreadPool(int threads) {
  return std::make_shared<ThreadPool>(threads > 0 ? threads : tbb::info::default_concurrency());
}

int ThreadCount(const ThreadPool& pool) { return pool.threads(); }

}  // namespace spindrift
