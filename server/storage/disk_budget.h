// Counts what sessions and assets keep on disk, in all and by owner. Thread-safe.
#pragma once

#include <map>
#include <string>

#include "server/access/tokens.h"

namespace spindrift::server {

class DiskBudget {
 public:
  // `tokens` must outlive it.
  DiskBudget(const Tokens& tokens, int64_t limit) : tokens_(tokens), limit_(limit) {}

  // Negative for what is removed.
  void Add(const std::string& owner, int64_t bytes);
  // RESOURCE_EXHAUSTED where so many more do not fit now, and INVALID_ARGUMENT where they never do.
  absl::Status CheckRoom(const std::string& owner, int64_t bytes = 1) const;

  int64_t limit() const { return limit_; }
  int64_t used() const;

 private:
  const Tokens& tokens_;
  const int64_t limit_;
  mutable absl::Mutex mutex_;
  int64_t used_ ABSL_GUARDED_BY(mutex_) = 0;
  std::map<std::string, int64_t> of_owners_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace spindrift::server
