// Debian's Abseil does not tell ThreadSanitizer of its locks. These definitions take the place of
// the library's, for gRPC too, and tell it on the way to the real ones.
#include <dlfcn.h>

#include <string>
#include <typeinfo>

#include <absl/synchronization/mutex.h>

#include "tests/sanitizer/annotations.h"

namespace {

// `name` is the mangled name from the class's name on, because the namespace differs between
// releases.
template <class Function>
Function* Real(const char* name) {
  const std::string mutex = typeid(absl::Mutex).name();
  const std::string symbol = "_Z" + mutex.substr(0, mutex.rfind("5MutexE")) + name;
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, symbol.c_str()));
}

// The real waits would have whichever thread unlocks evaluate the condition, after it has told the
// sanitizer that it is done. Here the waiting thread does, under the lock.
bool Poll(absl::Mutex& mutex, const absl::Condition& condition, absl::Time deadline) {
  for (int64_t microseconds = 50; !condition.Eval();
       microseconds = std::min<int64_t>(2 * microseconds, 2000)) {
    if (absl::Now() > deadline) return false;
    mutex.Unlock();
    absl::SleepFor(absl::Microseconds(microseconds));
    mutex.Lock();
  }
  return true;
}

}  // namespace

void absl::Mutex::Lock() {
  static auto* const real = Real<void(Mutex*)>("5Mutex4LockEv");
  real(this);
  __tsan_acquire(this);
}

bool absl::Mutex::TryLock() {
  static auto* const real = Real<bool(Mutex*)>("5Mutex7TryLockEv");
  const bool is_locked = real(this);
  if (is_locked) __tsan_acquire(this);
  return is_locked;
}

void absl::Mutex::Unlock() {
  static auto* const real = Real<void(Mutex*)>("5Mutex6UnlockEv");
  __tsan_release(this);
  real(this);
}

void absl::Mutex::Await(const Condition& cond) { Poll(*this, cond, InfiniteFuture()); }

bool absl::Mutex::AwaitWithTimeout(const Condition& cond, Duration timeout) {
  return Poll(*this, cond, Now() + timeout);
}

void absl::Mutex::LockWhen(const Condition& cond) {
  Lock();
  Await(cond);
}

bool absl::Mutex::LockWhenWithTimeout(const Condition& cond, Duration timeout) {
  Lock();
  return AwaitWithTimeout(cond, timeout);
}

void absl::CondVar::Wait(Mutex* mu) {
  static auto* const real = Real<void(CondVar*, Mutex*)>("7CondVar4WaitEPNS0_5MutexE");
  __tsan_release(mu);
  real(this, mu);
  __tsan_acquire(mu);
}

bool absl::CondVar::WaitWithDeadline(Mutex* mu, Time deadline) {
  static auto* const real =
      Real<bool(CondVar*, Mutex*, Time)>("7CondVar16WaitWithDeadlineEPNS0_5MutexENS0_4TimeE");
  __tsan_release(mu);
  const bool has_timed_out = real(this, mu, deadline);
  __tsan_acquire(mu);
  return has_timed_out;
}
