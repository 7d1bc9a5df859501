#include "gpu/device/interrupt.h"

#include <ctime>

namespace spindrift {
namespace {

constexpr int64_t kCheckNanoseconds = 10'000'000;

thread_local const InterruptScope* innermost = nullptr;

}  // namespace

InterruptScope::InterruptScope(std::function<absl::Status()> check)
    : check_(std::move(check)), outer_(std::exchange(innermost, this)) {}

InterruptScope::~InterruptScope() { innermost = outer_; }

absl::Status InterruptScope::Run(absl::FunctionRef<absl::Status()> work) const {
  try {
    const absl::Status outcome = work();
    return outcome.ok() || cause_.ok() || outcome.code() == cause_.code() ? outcome : cause_;
  } catch (const Interrupted& interrupt) {
    cause_.Update(interrupt.cause);
    return cause_;
  }
}

void InterruptScope::RunChecks() const {
  if (!check_ || !cause_.ok()) return;
  if (outer_ != nullptr) outer_->RunChecks();
  cause_ = outer_ != nullptr && outer_->was_interrupted() ? outer_->cause_ : check_();
}

bool IsInterrupted() {
  const InterruptScope* scope = innermost;
  if (scope == nullptr) return false;
  timespec time = {};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  const int64_t now = time.tv_sec * 1'000'000'000 + time.tv_nsec;
  if (now >= scope->next_check_nanoseconds_) {
    scope->next_check_nanoseconds_ = now + kCheckNanoseconds;
    scope->RunChecks();
  }
  return scope->was_interrupted();
}

void PollInterrupt() {
  if (IsInterrupted()) throw Interrupted(innermost->cause_);
}

}  // namespace spindrift
