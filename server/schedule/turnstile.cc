#include "server/schedule/turnstile.h"

#include <algorithm>
#include <cmath>

#include "gpu/device/interrupt.h"
#include "server/metrics/trace.h"

namespace spindrift::server {
namespace {

// Long beside the refilling of a cache, and short beside a frame that someone waits for.
constexpr double kSliceSeconds = 0.02;
constexpr double kBatchRestRatio = 4;

}  // namespace

void Turnstile::Turn::Await() {
  {
    const absl::MutexLock lock(&turnstile_.mutex_);
    if (is_waived_) return;
    turnstile_.Withdraw(*this);
    may_go_ = false;
    turnstile_.waiters_.push_back(this);
  }
  while (!AwaitAWhile()) {
    if (IsInterrupted()) return Waive();
  }
}

// It grants turns itself, since the batch sessions' time may come while the holder waits for a GPU.
bool Turnstile::Turn::AwaitAWhile() {
  const absl::MutexLock lock(&turnstile_.mutex_);
  turnstile_.Grant();
  return turnstile_.mutex_.AwaitWithTimeout(absl::Condition(&may_go_), absl::Milliseconds(250));
}

void Turnstile::Turn::Waive() {
  const absl::MutexLock lock(&turnstile_.mutex_);
  turnstile_.Withdraw(*this);
  is_waived_ = may_go_ = true;
  ends_ = INFINITY;
  turnstile_.Grant();
}

size_t Turnstile::waiting() const {
  const absl::MutexLock lock(&mutex_);
  return waiters_.size();
}

void Turnstile::Withdraw(Turn& turn) {
  std::erase(waiters_, &turn);
  if (std::erase(holders_, &turn) == 0 || turn.is_interactive_) return;
  const double now = Trace::Now();
  batch_due_ = std::max(batch_due_, now + kBatchRestRatio * std::min(now - turn.began_, 1.0));
}

bool Turnstile::GrantNext(bool interactive, double now) {
  const auto next = std::ranges::min_element(waiters_, {}, [&](const Turn* turn) {
    return turn->is_interactive_ == interactive ? last_grants_[turn->owner_] : INT64_MAX;
  });
  if (next == waiters_.end() || (*next)->is_interactive_ != interactive) return false;
  Turn& turn = **next;
  waiters_.erase(next);
  holders_.push_back(&turn);
  last_grants_[turn.owner_] = ++grants_;
  turn.began_ = now;
  turn.ends_ = now + kSliceSeconds;
  turn.may_go_ = true;
  return true;
}

void Turnstile::Grant() {
  const double now = Trace::Now();
  int64_t interactive = std::ranges::count(holders_, true, &Turn::is_interactive_);
  int64_t batch = std::ssize(holders_) - interactive;
  const bool was_batch_only = interactive == 0;
  while (interactive < slots_ && GrantNext(true, now)) ++interactive;
  const int batch_slots = interactive == 0 ? slots_ : now >= batch_due_ ? 1 : 0;
  while (batch < batch_slots && GrantNext(false, now)) ++batch;
  for (Turn* turn : holders_) {
    const bool gives_way = !turn->is_interactive_ && interactive > 0;
    turn->is_crowded_ = gives_way || (turn->is_interactive_ ? interactive : batch) >= slots_;
    if (gives_way && was_batch_only && turn->began_ < now) turn->ends_ = 0;
  }
}

}  // namespace spindrift::server
