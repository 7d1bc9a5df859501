// Lets a call in, by its token, its role, and how many and how quick its caller's calls are.
// Thread-safe.
#pragma once

#include <functional>
#include <memory>

#include "gpu/device/stopwatch.h"
#include "server/access/tokens.h"

namespace spindrift::server {

class Gate {
 public:
  // Of all callers together. A blocking call holds a thread.
  static constexpr int64_t kMaxOpenCalls = 4096;

  // `tokens` must outlive the gate, and the gate every call.
  explicit Gate(const Tokens& tokens) : tokens_(tokens) {}

  // An open call.
  struct Pass {
    Caller caller;
    std::optional<std::string> credential;
    std::function<void()> cancel;
    // The owner of the session that it is about, once that is known.
    std::optional<std::string> owner;
  };

  // The call counts as open for as long as the result lives. Until then, any thread may `cancel`
  // it.
  absl::StatusOr<std::shared_ptr<Pass>> Admit(std::optional<std::string> credential, Rank needed,
                                              std::function<void()> cancel);
  // Whether the call may be about a session of that owner's.
  bool Enter(Pass& pass, const std::string& owner);
  // After the tokens have changed: cancels the open calls that have lost some right.
  void Review();

 private:
  struct Use {
    int64_t open = 0;
    // Calls that the rate has not paid off yet, and when that was.
    double debt = 0, seconds = 0;
  };

  void Leave(Pass* pass);

  const Tokens& tokens_;
  const Stopwatch clock_;
  absl::Mutex mutex_;
  std::set<Pass*> open_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, Use> uses_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace spindrift::server
