#include "server/session/kernel_watch.h"

#include <absl/strings/str_cat.h>

#include "server/process/crash_note.h"

namespace spindrift::server {

void KernelWatch::Begin(Turnstile& turnstile, const std::string& owner, bool is_interactive,
                        Simulation* inspected) {
  inspected_ = inspected;
  const absl::MutexLock lock(&mutex_);
  turn_.emplace(turnstile, owner, is_interactive);
}

void KernelWatch::End() {
  inspected_ = nullptr;
  is_due_ = false;
  const absl::MutexLock lock(&mutex_);
  turn_.reset();
}

std::string KernelWatch::Verdict() {
  return inspected_ == nullptr ? "" : std::exchange(inspector_, {}).Verdict(*inspected_);
}

void KernelWatch::Waive() {
  const absl::MutexLock lock(&mutex_);
  if (turn_) turn_->Waive();
}

std::string KernelWatch::LastKernels() const {
  std::string text;
  const int64_t end = launches_;
  for (int64_t i = std::max<int64_t>(end - std::ssize(labels_), 0); i < end; ++i)
    absl::StrAppend(&text, text.empty() ? "" : ", ", labels_[i % labels_.size()].load());
  return text;
}

double KernelWatch::GiveWay(Device& device) {
  Turnstile::Turn& turn = turn_.value();
  double now = Trace::Now();
  if (!turn.Lasts(now)) {
    is_due_ = false;
    turn.Await();
    is_due_ = true;
    const double asked = std::exchange(now, Trace::Now());
    if (now - asked > 1e-4) trace_.AddWait(asked);
  }
  device.set_crowded(turn.is_crowded());
  return now;
}

void KernelWatch::DuringLaunch(Device& device) {
  if (turn_) GiveWay(device);
}

void KernelWatch::BeforeLaunch(Device& device, const char* label) {
  if (!turn_) return;
  last_launch_time_.store(GiveWay(device), std::memory_order_relaxed);
  const int64_t number = launches_.load(std::memory_order_relaxed);
  labels_[number % labels_.size()].store(label, std::memory_order_release);
  launches_.store(number + 1, std::memory_order_release);
  CrashNote::SetKernel(label);
  if (inspected_ != nullptr) inspector_.Before(*inspected_, label);
}

void KernelWatch::AfterLaunch(Device& /*device*/, const char* label) {
  if (inspected_ != nullptr) inspector_.After(*inspected_, label);
}

void KernelWatch::OnTimed(const Device& device, const char* label, double seconds,
                          double ended_ago) {
  trace_.AddKernel(device.name(), label, Trace::Now() - ended_ago - seconds, seconds);
}

}  // namespace spindrift::server
