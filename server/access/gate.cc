#include "server/access/gate.h"

#include <absl/strings/cord.h>
#include <absl/strings/str_format.h>

#include "proto/rpc/protocol.h"
#include "proto/rpc/status_macros.h"

namespace spindrift::server {

absl::StatusOr<std::shared_ptr<const Caller>> Gate::Admit(
    std::optional<std::string_view> credential, Rank needed) {
  ASSIGN_OR_RETURN(Caller caller, tokens_.Identify(credential));
  if (caller.rank < needed) {
    return absl::PermissionDeniedError(absl::StrFormat("%s is a %s, and this needs the role %s",
                                                       caller.name, NameOf(caller.rank),
                                                       NameOf(needed)));
  }
  const Quota quota = tokens_.QuotaOf(caller.name);
  const auto rate = static_cast<double>(quota.rate);
  const absl::MutexLock lock(&mutex_);
  Use& use = uses_[caller.name];
  const double now = clock_.Seconds();
  use.debt = std::max(use.debt - (now - std::exchange(use.seconds, now)) * rate, 0.0);
  // A burst may take two seconds' worth.
  if (use.debt + 1 > 2 * rate) {
    absl::Status hurried = absl::ResourceExhaustedError(
        absl::StrFormat("%s may make %d calls a second; slow down", caller.name, quota.rate));
    hurried.SetPayload(wire::kRetryMetadata, absl::Cord(std::to_string(10 + 1000 / quota.rate)));
    return hurried;
  }
  if (use.open >= quota.streams) {
    return absl::ResourceExhaustedError(absl::StrFormat(
        "%s may have %d calls and streams open at once", caller.name, quota.streams));
  }
  if (open_ >= kMostOpenCalls)
    return absl::ResourceExhaustedError("the server has too many calls open; try again later");
  ++use.debt;
  ++use.open;
  ++open_;
  return std::shared_ptr<const Caller>(new Caller(std::move(caller)), [this](const Caller* gone) {
    Leave(gone->name);
    delete gone;
  });
}

void Gate::Leave(const std::string& name) {
  const absl::MutexLock lock(&mutex_);
  --uses_[name].open;
  --open_;
}

}  // namespace spindrift::server
