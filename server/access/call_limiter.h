// Admits or refuses a call by its token, its role, and its caller's limits on open calls and on the
// rate of calls. Thread-safe.
#pragma once

#include <functional>
#include <memory>

#include "gpu/device/stopwatch.h"
#include "server/access/tokens.h"

namespace spindrift::server {

class CallLimiter {
 public:
  // The limit for all callers together. Each blocking call holds a thread.
  static constexpr int64_t kMaxOpenCalls = 4096;

  // `tokens` must outlive the limiter, and the limiter must outlive every call.
  explicit CallLimiter(const Tokens& tokens) : tokens_(tokens) {}

  struct OpenCall {
    Caller caller;
    std::optional<std::string> credential;
    std::function<void()> cancel;
    // The owner of the session that the call is about, once that is known.
    std::optional<std::string> owner;
  };

  // The call counts as open for as long as the result lives. Until then, any thread may `cancel`
  // it.
  absl::StatusOr<std::shared_ptr<OpenCall>> Admit(std::optional<std::string> credential,
                                                  AccessRole needed, std::function<void()> cancel);
  // Returns whether the call may see a session of that owner, and records the owner for
  // CancelUnauthorized.
  bool AuthorizeSession(OpenCall& call, const std::string& owner);
  // Cancels the open calls that have lost a permission. Call it after the tokens have changed.
  void CancelUnauthorized();

 private:
  struct Usage {
    int64_t open = 0;
    // A leaky bucket of calls, which drains at the quota's rate, and the time of its last update.
    double bucket_level = 0, seconds = 0;
  };

  void Release(OpenCall* call);

  const Tokens& tokens_;
  const Stopwatch clock_;
  absl::Mutex mutex_;
  std::set<OpenCall*> open_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, Usage> usage_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace spindrift::server
