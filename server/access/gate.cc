#include "server/access/gate.h"

#include <absl/strings/cord.h>
#include <absl/strings/str_format.h>

#include "proto/rpc/protocol.h"
#include "status_macros.h"

namespace spindrift::server {

absl::StatusOr<std::shared_ptr<Gate::Pass>> Gate::Admit(std::optional<std::string> credential,
                                                        Rank needed, std::function<void()> cancel) {
  // From the start, so that no call slips in between a change of the tokens and its Review.
  const absl::MutexLock lock(&mutex_);
  ASSIGN_OR_RETURN(Caller caller, tokens_.Identify(credential));
  if (caller.rank < needed) {
    return absl::PermissionDeniedError(absl::StrFormat("%s is a %s, and this needs the role %s",
                                                       caller.name, NameOf(caller.rank),
                                                       NameOf(needed)));
  }
  const Quota quota = tokens_.QuotaOf(caller.name);
  const auto rate = static_cast<double>(quota.rate);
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
  if (std::ssize(open_) >= kMaxOpenCalls)
    return absl::ResourceExhaustedError("the server has too many calls open; try again later");
  ++use.debt;
  ++use.open;
  std::shared_ptr<Pass> pass(new Pass{std::move(caller), std::move(credential), std::move(cancel)},
                             [this](Pass* gone) { Leave(gone); });
  open_.insert(pass.get());
  return pass;
}

bool Gate::Enter(Pass& pass, const std::string& owner) {
  const absl::MutexLock lock(&mutex_);
  pass.owner = owner;
  return tokens_.MaySee(pass.caller, owner);
}

void Gate::Review() {
  const absl::MutexLock lock(&mutex_);
  for (const Pass* pass : open_) {
    const absl::StatusOr<Caller> now = tokens_.Identify(pass->credential);
    if (!now.ok() || now->name != pass->caller.name || now->rank < pass->caller.rank ||
        (pass->owner && !tokens_.MaySee(*now, *pass->owner)))
      pass->cancel();
  }
}

void Gate::Leave(Pass* pass) {
  const std::unique_ptr<Pass> owned(pass);
  const absl::MutexLock lock(&mutex_);
  --uses_[pass->caller.name].open;
  open_.erase(pass);
}

}  // namespace spindrift::server
