#include "server/access/call_limiter.h"

#include <absl/strings/cord.h>
#include <absl/strings/str_format.h>

#include "proto/rpc/protocol.h"
#include "status_macros.h"

namespace spindrift::server {

absl::StatusOr<std::shared_ptr<CallLimiter::OpenCall>> CallLimiter::Admit(
    std::optional<std::string> credential, AccessRole needed, std::function<void()> cancel) {
  // The lock covers the token check too, so that no call can slip in between a reload of the tokens
  // and CancelUnauthorized.
  const absl::MutexLock lock(&mutex_);
  ASSIGN_OR_RETURN(Caller caller, tokens_.Identify(credential));
  if (caller.role < needed) {
    return absl::PermissionDeniedError(absl::StrFormat("%s is a %s, and this needs the role %s",
                                                       caller.name, NameOf(caller.role),
                                                       NameOf(needed)));
  }
  const Quota quota = tokens_.QuotaOf(caller.name);
  const auto rate = static_cast<double>(quota.rate);
  Usage& usage = usage_[caller.name];
  const double now = clock_.Seconds();
  usage.bucket_level =
      std::max(usage.bucket_level - (now - std::exchange(usage.seconds, now)) * rate, 0.0);
  // The bucket holds two seconds' worth of calls, which allows for a burst.
  if (usage.bucket_level + 1 > 2 * rate) {
    absl::Status throttled = absl::ResourceExhaustedError(
        absl::StrFormat("%s may make %d calls a second; slow down", caller.name, quota.rate));
    throttled.SetPayload(wire::kRetryMetadata, absl::Cord(std::to_string(10 + 1000 / quota.rate)));
    return throttled;
  }
  if (usage.open >= quota.streams) {
    return absl::ResourceExhaustedError(absl::StrFormat(
        "%s may have %d calls and streams open at once", caller.name, quota.streams));
  }
  if (std::ssize(open_) >= kMaxOpenCalls)
    return absl::ResourceExhaustedError("the server has too many calls open; try again later");
  ++usage.bucket_level;
  ++usage.open;
  std::shared_ptr<OpenCall> call(
      new OpenCall{std::move(caller), std::move(credential), std::move(cancel)},
      [this](OpenCall* ended) { Release(ended); });
  open_.insert(call.get());
  return call;
}

bool CallLimiter::AuthorizeSession(OpenCall& call, const std::string& owner) {
  const absl::MutexLock lock(&mutex_);
  call.owner = owner;
  return tokens_.MaySee(call.caller, owner);
}

void CallLimiter::CancelUnauthorized() {
  const absl::MutexLock lock(&mutex_);
  for (const OpenCall* call : open_) {
    const absl::StatusOr<Caller> now = tokens_.Identify(call->credential);
    if (!now.ok() || now->name != call->caller.name || now->role < call->caller.role ||
        (call->owner && !tokens_.MaySee(*now, *call->owner)))
      call->cancel();
  }
}

void CallLimiter::Release(OpenCall* call) {
  const std::unique_ptr<OpenCall> owned(call);
  const absl::MutexLock lock(&mutex_);
  --usage_[call->caller.name].open;
  open_.erase(call);
}

}  // namespace spindrift::server
