#include "server/schedule/time_slicer.h"

#include <algorithm>
#include <cmath>

#include "gpu/device/interrupt.h"
#include "server/telemetry/trace.h"

namespace spindrift::server {
namespace {

// Long compared with refilling a cache, and short compared with a frame that someone waits for.
constexpr double kSliceSeconds = 0.02;
// How often a waiting task checks for an interrupt.
constexpr absl::Duration kWaiterPollInterval = absl::Milliseconds(250);
// Beside an interactive session, batch work waits this many times as long as it has just run.
constexpr double kBatchRestRatio = 4;

}  // namespace

void TimeSlicer::Task::Await() {
  {
    const absl::MutexLock lock(&slicer_.mutex_);
    if (is_detached_) return;
    slicer_.Withdraw(*this);
    is_granted_ = false;
    slicer_.waiters_.push_back(this);
  }
  while (!AwaitBriefly()) {
    if (IsInterrupted()) return Detach();
  }
}

// A waiter grants slices too, because the batch sessions' slice may fall due while the holder is
// waiting for a GPU.
bool TimeSlicer::Task::AwaitBriefly() {
  const absl::MutexLock lock(&slicer_.mutex_);
  slicer_.Grant();
  return slicer_.mutex_.AwaitWithTimeout(absl::Condition(&is_granted_), kWaiterPollInterval);
}

void TimeSlicer::Task::Detach() {
  const absl::MutexLock lock(&slicer_.mutex_);
  slicer_.Withdraw(*this);
  is_detached_ = is_granted_ = true;
  ends_ = INFINITY;
  slicer_.Grant();
}

size_t TimeSlicer::waiting() const {
  const absl::MutexLock lock(&mutex_);
  return waiters_.size();
}

void TimeSlicer::Withdraw(Task& task) {
  std::erase(waiters_, &task);
  if (std::erase(holders_, &task) == 0 || task.is_interactive_) return;
  const double now = Trace::Now();
  batch_due_ = std::max(batch_due_, now + kBatchRestRatio * std::min(now - task.began_, 1.0));
}

bool TimeSlicer::GrantNext(bool interactive, double now) {
  const auto next = std::ranges::min_element(waiters_, {}, [&](const Task* task) {
    return task->is_interactive_ == interactive ? last_grants_[task->owner_] : INT64_MAX;
  });
  if (next == waiters_.end() || (*next)->is_interactive_ != interactive) return false;
  Task& task = **next;
  waiters_.erase(next);
  holders_.push_back(&task);
  last_grants_[task.owner_] = ++grants_;
  task.began_ = now;
  task.ends_ = now + kSliceSeconds;
  task.is_granted_ = true;
  return true;
}

void TimeSlicer::Grant() {
  const double now = Trace::Now();
  int64_t interactive = std::ranges::count(holders_, true, &Task::is_interactive_);
  int64_t batch = std::ssize(holders_) - interactive;
  const bool was_batch_only = interactive == 0;
  while (interactive < slots_ && GrantNext(true, now)) ++interactive;
  const int batch_slots = interactive == 0 ? slots_ : now >= batch_due_ ? 1 : 0;
  while (batch < batch_slots && GrantNext(false, now)) ++batch;
  for (Task* task : holders_) {
    const bool yields = !task->is_interactive_ && interactive > 0;
    task->is_crowded_ = yields || (task->is_interactive_ ? interactive : batch) >= slots_;
    if (yields && was_batch_only && task->began_ < now) task->ends_ = 0;
  }
}

}  // namespace spindrift::server
