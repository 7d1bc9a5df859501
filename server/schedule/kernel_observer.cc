#include "server/schedule/kernel_observer.h"

#include <absl/strings/str_cat.h>

#include "server/telemetry/crash_marker.h"

namespace spindrift::server {

void KernelObserver::Begin(TimeSlicer& slicer, const std::string& owner, bool is_interactive,
                           Simulation* inspected) {
  inspected_ = inspected;
  const absl::MutexLock lock(&mutex_);
  task_.emplace(slicer, owner, is_interactive);
}

void KernelObserver::End() {
  inspected_ = nullptr;
  is_running_ = false;
  const absl::MutexLock lock(&mutex_);
  task_.reset();
}

std::string KernelObserver::Diagnose() {
  return inspected_ == nullptr ? "" : std::exchange(inspector_, {}).Diagnose(*inspected_);
}

void KernelObserver::Detach() {
  const absl::MutexLock lock(&mutex_);
  if (task_) task_->Detach();
}

std::string KernelObserver::LastKernels() const {
  std::string text;
  const int64_t end = launches_;
  for (int64_t i = std::max<int64_t>(end - std::ssize(labels_), 0); i < end; ++i)
    absl::StrAppend(&text, text.empty() ? "" : ", ", labels_[i % labels_.size()].load());
  return text;
}

double KernelObserver::Yield(Device& device) {
  TimeSlicer::Task& task = task_.value();
  constexpr double kMinTracedWaitSeconds = 1e-4;
  double now = Trace::Now();
  if (!task.HasTimeLeft(now)) {
    is_running_ = false;
    task.Await();
    is_running_ = true;
    const double asked = std::exchange(now, Trace::Now());
    if (now - asked > kMinTracedWaitSeconds) trace_.AddWait(asked);
  }
  device.set_contended(task.is_crowded());
  return now;
}

void KernelObserver::DuringLaunch(Device& device) {
  if (task_) Yield(device);
}

void KernelObserver::BeforeLaunch(Device& device, const char* label) {
  if (!task_) return;
  last_launch_time_.store(Yield(device), std::memory_order_relaxed);
  const int64_t number = launches_.load(std::memory_order_relaxed);
  labels_[number % labels_.size()].store(label, std::memory_order_release);
  launches_.store(number + 1, std::memory_order_release);
  CrashMarker::SetKernel(label);
  if (inspected_ != nullptr) inspector_.Before(*inspected_, label);
}

void KernelObserver::AfterLaunch(Device& /*device*/, const char* label) {
  if (inspected_ != nullptr) inspector_.After(*inspected_, label);
}

void KernelObserver::OnTimed(const Device& device, const char* label, double seconds,
                             double ended_ago) {
  trace_.AddKernel(device.name(), label, Trace::Now() - ended_ago - seconds, seconds);
}

}  // namespace spindrift::server
