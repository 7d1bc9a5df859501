// Shares one device's time among the sessions that want it, in slices that end between kernels, or
// on the cpu also within a long one.
//
// Several hold a turn at once, so that one's fixed costs hide behind another's work. Turns go round
// the owners, and then round each owner's sessions. While an interactive session wants the device,
// batch sessions have one turn between them, for a fifth of the time. Thread-safe.
#pragma once

#include <atomic>
#include <map>
#include <string>
#include <vector>

#include <absl/synchronization/mutex.h>

namespace spindrift::server {

class Turnstile {
 public:
  // One session's claim. All but Waive are for the thread that steps it.
  class Turn {
   public:
    Turn(Turnstile& turnstile, std::string owner, bool is_interactive)
        : turnstile_(turnstile), owner_(std::move(owner)), is_interactive_(is_interactive) {}
    ~Turn() { Waive(); }

    // Whether it may go on at this time of Trace::Now() without calling Await.
    bool Lasts(double now) const { return now < ends_.load(std::memory_order_relaxed); }
    // Gives way to whoever is next, and returns when it is this one's turn, or at an interrupt.
    void Await();
    // Whether it should keep to one thread for this slice.
    bool is_crowded() const { return is_crowded_; }
    // From any thread. It takes no more part, and Await never blocks again.
    void Waive();

   private:
    friend class Turnstile;

    bool AwaitAWhile();

    Turnstile& turnstile_;
    const std::string owner_;
    const bool is_interactive_;
    std::atomic<double> ends_ = 0;
    std::atomic<bool> is_crowded_ = false;
    // The rest is under the turnstile's mutex.
    double began_ = 0;
    bool may_go_ = false;
    bool is_waived_ = false;
  };

  explicit Turnstile(int slots) : slots_(slots) {}

  size_t waiting() const;

 private:
  void Withdraw(Turn& turn) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Grant() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool GrantNext(bool interactive, double now) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const int slots_;
  mutable absl::Mutex mutex_;
  // The second is in the order of arrival.
  std::vector<Turn*> holders_ ABSL_GUARDED_BY(mutex_), waiters_ ABSL_GUARDED_BY(mutex_);
  int64_t grants_ ABSL_GUARDED_BY(mutex_) = 0;
  std::map<std::string, int64_t> last_grants_ ABSL_GUARDED_BY(mutex_);
  // When a batch session may next run beside an interactive one.
  double batch_due_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace spindrift::server
