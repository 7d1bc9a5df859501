// Tracks who is using a session, and so when it expires. The session's mutex guards it.
//
// A user is any open call about the session. A holder is an open HoldSession stream.
#pragma once

#include <algorithm>

#include <absl/time/clock.h>

#include "server/config/settings.h"

namespace spindrift::server {

class Lease {
 public:
  // `timeouts` must outlive the lease.
  explicit Lease(const Timeouts& timeouts) : timeouts_(timeouts) {
    AwaitHolder(timeouts.to_reconnect());
  }

  void Renew(absl::Time time = absl::Now()) { last_used_ = time; }
  void AddUser() { ++users_; }
  void RemoveUser() {
    --users_;
    Renew();
  }
  absl::Time last_used() const { return last_used_; }
  bool WasUsedWithin(absl::Duration time) const {
    return users_ > 0 || absl::Now() - last_used_ < time;
  }

  // Gives a holder this long to connect.
  void AwaitHolder(absl::Duration time) { holder_deadline_ = absl::Now() + time; }
  void AddHolder() { ++holders_; }
  void RemoveHolder() {
    --holders_;
    AwaitHolder(timeouts_.to_reconnect());
  }
  bool is_held() const { return holders_ > 0; }

  // The expiry of a HELD session, of a preview, and of any other session that is not running.
  absl::Time HoldExpiry() const { return is_held() ? absl::InfiniteFuture() : holder_deadline_; }
  absl::Time PreviewExpiry(bool has_edits) const {
    const bool is_retained = has_edits && timeouts_.retains_edited_previews;
    return AfterLastUse(is_retained ? std::max(timeouts_.lease, timeouts_.retention)
                                    : timeouts_.lease);
  }
  absl::Time RetentionExpiry() const { return AfterLastUse(timeouts_.retention); }

 private:
  absl::Time AfterLastUse(absl::Duration time) const {
    return users_ > 0 ? absl::InfiniteFuture() : last_used_ + time;
  }

  const Timeouts& timeouts_;
  int users_ = 0, holders_ = 0;
  absl::Time last_used_ = absl::Now();
  absl::Time holder_deadline_;
};

}  // namespace spindrift::server
