// Lets a call in, by its token, its role, and how many and how quick its caller's calls are.
// Thread-safe.
#pragma once

#include <memory>

#include "gpu/device/stopwatch.h"
#include "server/access/tokens.h"

namespace spindrift::server {

class Gate {
 public:
  // Of all callers together. A blocking call holds a thread.
  static constexpr int64_t kMostOpenCalls = 4096;

  // `tokens` must outlive the gate, and the gate every call.
  explicit Gate(const Tokens& tokens) : tokens_(tokens) {}

  // The call counts as open for as long as the result lives.
  absl::StatusOr<std::shared_ptr<const Caller>> Admit(std::optional<std::string_view> credential,
                                                      Rank needed);

 private:
  struct Use {
    int64_t open = 0;
    // Calls that the rate has not paid off yet, and when that was.
    double debt = 0, seconds = 0;
  };

  void Leave(const std::string& name);

  const Tokens& tokens_;
  const Stopwatch clock_;
  absl::Mutex mutex_;
  int64_t open_ ABSL_GUARDED_BY(mutex_) = 0;
  std::map<std::string, Use> uses_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace spindrift::server
