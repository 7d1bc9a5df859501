// Lets a thread's long work be ended part of the way through.
//
// Whoever starts the work opens a scope with a check. Every kernel launch, and every host loop that
// a scene can make long, polls that check. Work that is interrupted leaves its objects fit only to
// be destroyed, which should happen within the scope, so that devices drop what they have queued.
#pragma once

#include <functional>
#include <new>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

namespace spindrift {

// It is a bad_alloc because an allocation may throw it too.
struct Interrupted : std::bad_alloc {
  explicit Interrupted(absl::Status cause) : cause(std::move(cause)) {}
  const char* what() const noexcept override { return "interrupted"; }

  absl::Status cause;
};

class InterruptScope {
 public:
  // `check` returns an error to interrupt, and is asked at most a hundred times a second. The
  // scopes around this one still apply, unless `check` is null: then nothing interrupts.
  explicit InterruptScope(std::function<absl::Status()> check);
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope();

  // Returns the cause of an interrupt, in place of whatever other error `work` made of it.
  absl::Status Run(absl::FunctionRef<absl::Status()> work) const;
  bool was_interrupted() const { return !cause_.ok(); }

 private:
  friend bool IsInterrupted();
  friend void PollInterrupt();

  void Ask() const;

  const std::function<absl::Status()> check_;
  const InterruptScope* const outer_;
  // Polls change these.
  mutable absl::Status cause_;
  mutable int64_t next_check_nanoseconds_ = 0;
};

// Once true, it stays so until the scope ends. It takes a few nanoseconds.
bool IsInterrupted();
// Throws Interrupted if IsInterrupted.
void PollInterrupt();

}  // namespace spindrift
