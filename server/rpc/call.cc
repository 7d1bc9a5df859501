#include "server/rpc/call.h"

#include <absl/strings/cord.h>
#include <absl/strings/str_cat.h>

#include "proto/rpc/protocol.h"
#include "proto/scene/scene_error.h"

namespace spindrift::server {

absl::Status Call::Admit(AccessRole needed) {
  const auto& metadata = context_.client_metadata();
  std::optional<std::string> credential;
  if (const auto found = metadata.find(wire::kTokenMetadata); found != metadata.end())
    credential.emplace(found->second.data(), found->second.size());
  ASSIGN_OR_RETURN(admission_,
                   backend_.limiter.Admit(std::move(credential), needed,
                                          [&context = context_] { context.TryCancel(); }));
  return absl::OkStatus();
}

bool Call::MaySee(const Session& session) const {
  return backend_.resources.tokens.MaySee(caller(), session.owner());
}

absl::Status Call::CheckStillWanted() const {
  if (context_.IsCancelled()) return absl::CancelledError("the client went away");
  RETURN_IF_ERROR(backend_.sessions.CheckOpen());
  return log_ ? log_->closed() : absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<Session>> Call::OpenToRead(const std::string& id) {
  ASSIGN_OR_RETURN(std::shared_ptr<Session> session, backend_.sessions.Find(id));
  if (!backend_.limiter.AuthorizeSession(*admission_, session->owner())) return NoSuchSession(id);
  session_ = id;
  log_ = session->log();
  use_ = session->Use();
  return session;
}

absl::StatusOr<std::shared_ptr<Session>> Call::OpenToChange(const std::string& id) {
  ASSIGN_OR_RETURN(std::shared_ptr<Session> session, OpenToRead(id));
  if (caller().role == AccessRole::kAdmin || caller().name == session->owner()) return session;
  return absl::PermissionDeniedError(
      absl::StrCat("the session is ", session->owner().empty() ? "nobody" : session->owner(),
                   "'s, and only its owner or an admin may change it"));
}

void Call::StartStream() {
  is_stream_ = true;
  backend_.resources.metrics.CountStreams(method_, 1);
}

void Call::CountSent(const google::protobuf::MessageLite& message) const {
  backend_.resources.metrics.CountSent(method_, message.ByteSizeLong());
}

grpc::Status Call::End(const absl::Status& status) {
  const ServerResources& resources = backend_.resources;
  resources.metrics.CountRpc(method_, status.code(), stopwatch_.Seconds());
  if (is_stream_) resources.metrics.CountStreams(method_, -1);
  // Nothing that the client sent is logged, because it may have put a token anywhere.
  const bool is_refused = absl::IsUnauthenticated(status) || absl::IsPermissionDenied(status);
  const bool deletes = status.ok() && std::string_view(method_) == "DeleteSession";
  const Log::Level level = is_refused ? Log::Level::kWarning
                           : deletes  ? Log::Level::kInfo
                                      : Log::Level::kDebug;
  if (resources.log.IsEnabled(level)) {
    resources.log.Write(level,
                        is_refused ? "call_refused"
                        : deletes  ? "session_deleted"
                                   : "call",
                        {{"method", method_},
                         {"code", absl::StatusCodeToString(status.code())},
                         {"user", admission_ ? caller().name : ""},
                         {"session", session_},
                         {"peer", context_.peer()},
                         {"seconds", stopwatch_.Seconds()}});
  }
  admission_.reset();
  log_.reset();
  use_.reset();
  if (const std::string path = wire::ScenePathOf(status); !path.empty()) {
    context_.AddTrailingMetadata(wire::kScenePathMetadata, path);
  }
  if (const auto wait = status.GetPayload(wire::kRetryMetadata))
    context_.AddTrailingMetadata(wire::kRetryMetadata, std::string(*wait));
  // The message travels in metadata, of which a client accepts 8 KiB once it is escaped.
  constexpr size_t kMaxMessageLength = 2000;
  return {static_cast<grpc::StatusCode>(status.code()),
          std::string(status.message().substr(0, kMaxMessageLength))};
}

}  // namespace spindrift::server
