// Cooperative cancellation of a thread's long-running work.
//
// Whoever starts the work opens an InterruptScope with a check. Every kernel launch polls that
// check, and so does every host loop that a scene can make long. After an interrupt, the objects
// that the work used are valid only for destruction. Destroy them inside the scope, so that devices
// drop the work that they have queued.
#pragma once

#include <functional>
#include <new>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

namespace spindrift {

// This derives from bad_alloc because operator new may throw it too.
struct Interrupted : std::bad_alloc {
  explicit Interrupted(absl::Status cause) : cause(std::move(cause)) {}
  const char* what() const noexcept override { return "interrupted"; }

  absl::Status cause;
};

class InterruptScope {
 public:
  // `check` returns an error to interrupt the work, and is called at most a hundred times a second.
  // The enclosing scopes still apply, unless `check` is null, in which case nothing interrupts.
  explicit InterruptScope(std::function<absl::Status()> check);
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope();

  // Runs `work`. If that is interrupted, returns the cause of the interrupt, in place of any other
  // error that `work` converted it to.
  absl::Status Run(absl::FunctionRef<absl::Status()> work) const;
  bool was_interrupted() const { return !cause_.ok(); }

 private:
  friend bool IsInterrupted();
  friend void PollInterrupt();

  void RunChecks() const;

  const std::function<absl::Status()> check_;
  const InterruptScope* const outer_;
  // These are mutable because polling updates them through a const scope.
  mutable absl::Status cause_;
  mutable int64_t next_check_nanoseconds_ = 0;
};

// Once this returns true, it keeps doing so until the scope ends. A call takes a few nanoseconds.
bool IsInterrupted();
// Throws Interrupted if IsInterrupted.
void PollInterrupt();

}  // namespace spindrift
