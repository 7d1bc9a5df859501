#include "client/rpc/client.h"

#include <random>

#include <absl/strings/match.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include "client/hash/sha256.h"
#include "client/rpc/channel.h"
#include "proto/rpc/protocol.h"

namespace spindrift::client {
namespace {

// The deadlines of the calls that a client makes while exiting, so that a stalled server cannot
// block it.
constexpr int kShortDeadlineSeconds = 5;
constexpr int kPauseDeadlineSeconds = 120;
// An address at which nothing answers is reported after this long.
constexpr int kConnectDeadlineSeconds = 15;

template <class Request>
Request WithId(Request request) {
  if (request.request_id().empty()) request.set_request_id(NewRequestId());
  return request;
}

}  // namespace

std::string NewRequestId() {
  std::random_device random;
  return absl::StrFormat("%08x%08x%08x", random(), random(), random());
}

bool HasLostSession(const absl::Status& error) {
  return absl::IsDataLoss(error) && absl::StartsWith(error.message(), Channel::kLost);
}

absl::StatusOr<Client> Client::Connect(const std::string& address, Access access) {
  const bool uses_tls = access.uses_tls || !access.ca_file.empty();
  Client client;
  ASSIGN_OR_RETURN(client.channel_, Channel::Open(address, std::move(access)));
  std::string peer;
  auto info = client.channel_->Call(&Stub::GetServerInfo, v1::GetServerInfoRequest(),
                                    {.deadline_seconds = kConnectDeadlineSeconds, .peer = &peer});
  if (absl::IsUnauthenticated(info.status()) || absl::IsResourceExhausted(info.status()))
    return info.status();
  if (!info.ok()) {
    const std::string cause(absl::StripPrefix(info.status().message(), Channel::kLost));
    const char* hint =
        cause.find("refused") != std::string::npos || address.starts_with("unix:") ? ""
        : uses_tls ? "; does it serve TLS, for that name, under an authority in --tls-ca?"
                   : "; if it serves TLS, add --tls or --tls-ca FILE";
    return absl::UnavailableError(
        absl::StrCat("cannot reach a Spindrift server at ", address, ": ", cause, hint));
  }
  client.info_ = *std::move(info);
  client.channel_->SetPatience(client.info_.durable());
  // A certificate is valid for the name that the user gave, not for the numeric address.
  if (uses_tls && !address.starts_with("unix:")) {
    client.host_ = address.substr(0, address.rfind(':'));
    return client;
  }
  // gRPC gives the peer as ipv4:10.0.0.7:7400 or ipv6:%5B::1%5D:7400.
  if (peer.starts_with("ipv")) {
    client.host_ =
        absl::StrReplaceAll(peer.substr(5, peer.rfind(':') - 5), {{"%5B", "["}, {"%5D", "]"}});
  }
  return client;
}

absl::StatusOr<v1::ServerInfo> Client::GetInfo() const {
  return channel_->Call(&Stub::GetServerInfo, v1::GetServerInfoRequest());
}

absl::StatusOr<std::string> Client::ViewerUrl() const {
  const std::string& bound = info_.http_address();
  const size_t colon = bound.rfind(':');
  if (colon == std::string::npos) {
    return absl::InvalidArgumentError("the server has no viewer, because its --http is off");
  }
  const bool is_everywhere = bound.starts_with("0.0.0.0:") || bound.starts_with("[::]:");
  return (info_.tls() ? "https://" : "http://") +
         (is_everywhere || info_.tls() ? host_ + bound.substr(colon) : bound) + "/" +
         (info_.http_token().empty() ? "" : "?token=" + info_.http_token());
}

absl::StatusOr<std::string> Client::Upload(std::string_view bytes) const {
  v1::UploadAssetRequest request;
  request.set_sha256(Sha256Hex(bytes));
  request.set_size(std::ssize(bytes));
  // The first request has no data, and only asks how much is there.
  while (true) {
    ASSIGN_OR_RETURN(const auto response, channel_->Call(&Stub::UploadAsset, request));
    if (response.received() < 0 || response.received() >= request.size()) return request.sha256();
    request.set_offset(response.received());
    request.set_data(std::string(bytes.substr(response.received(), wire::kChunkBytes)));
  }
}

absl::Status Client::UploadAssets(const SceneFile& scene) const {
  for (const auto& [hash, bytes] : scene.assets()) RETURN_IF_ERROR(Upload(bytes).status());
  return absl::OkStatus();
}

absl::StatusOr<v1::SceneSize> Client::Check(const SceneFile& scene,
                                            const v1::SessionOptions& options) const {
  RETURN_IF_ERROR(UploadAssets(scene));
  auto size = Check(scene.scene(), options);
  RETURN_IF_ERROR(scene.Locate(size.status()));
  return size;
}

absl::StatusOr<v1::Session> Client::Create(
    const SceneFile& scene, const v1::SessionOptions& options,
    const std::vector<std::string>& checkpoint_assets) const {
  RETURN_IF_ERROR(UploadAssets(scene));
  v1::CreateSessionRequest request;
  *request.mutable_scene() = scene.scene();
  *request.mutable_options() = options;
  request.mutable_checkpoint_assets()->Assign(checkpoint_assets.begin(), checkpoint_assets.end());
  *request.mutable_inputs() = scene.inputs();
  auto session = Create(std::move(request));
  RETURN_IF_ERROR(scene.Locate(session.status()));
  return session;
}

absl::StatusOr<v1::SceneSize> Client::Check(const v1::Scene& scene,
                                            const v1::SessionOptions& options) const {
  v1::CheckSceneRequest request;
  *request.mutable_scene() = scene;
  *request.mutable_options() = options;
  return channel_->Call(&Stub::CheckScene, request, {.is_abandonable = true});
}

absl::StatusOr<v1::Session> Client::Create(v1::CreateSessionRequest request) const {
  return channel_->Call(&Stub::CreateSession, WithId(std::move(request)), {.is_abandonable = true});
}

absl::StatusOr<v1::Session> Client::Fork(v1::ForkSessionRequest request) const {
  return channel_->Call(&Stub::ForkSession, WithId(std::move(request)));
}

absl::StatusOr<v1::Session> Client::Get(const std::string& session) const {
  return channel_->Call(&Stub::GetSession, For(session), {kShortDeadlineSeconds});
}

absl::StatusOr<v1::ListSessionsResponse> Client::List() const {
  return channel_->Call(&Stub::ListSessions, v1::ListSessionsRequest(), {kShortDeadlineSeconds});
}

absl::StatusOr<v1::Session> Client::Run(const std::string& session) const {
  return channel_->Call(&Stub::RunSession, For(session));
}

absl::StatusOr<v1::Session> Client::Step(const std::string& session, int32_t frames,
                                         const std::string& request_id) const {
  auto request = For<v1::StepSessionRequest>(session);
  request.set_frames(frames);
  request.set_request_id(request_id);
  return channel_->Call(&Stub::StepSession, WithId(request));
}

absl::StatusOr<v1::Session> Client::Pause(const std::string& session) const {
  return channel_->Call(&Stub::PauseSession, For(session), {kPauseDeadlineSeconds});
}

absl::Status Client::Delete(const std::string& session) const {
  bool was_retried = false;
  const absl::Status deleted =
      channel_->Call(&Stub::DeleteSession, For(session), {kShortDeadlineSeconds, &was_retried})
          .status();
  return was_retried && HasLostSession(deleted) ? absl::OkStatus() : deleted;
}

absl::Status Client::Release(const std::string& session, int32_t through_frame) const {
  auto request = For<v1::ReleaseFramesRequest>(session);
  request.set_through_frame(through_frame);
  return channel_->Call(&Stub::ReleaseFrames, request).status();
}

absl::StatusOr<v1::Take> Client::Edit(v1::EditSessionRequest request) const {
  return channel_->Call(&Stub::EditSession, WithId(std::move(request)));
}

absl::StatusOr<v1::Take> Client::GetTake(const std::string& session) const {
  return channel_->Call(&Stub::GetTake, For(session), {kShortDeadlineSeconds});
}

absl::StatusOr<v1::QueryResponse> Client::Query(const v1::QueryRequest& request) const {
  return channel_->Call(&Stub::Query, request);
}

absl::Status Client::WithRetries(absl::FunctionRef<absl::Status()> work) const {
  while (true) {
    absl::Status outcome = work();
    if (!channel_->WaitToRetry(outcome)) return outcome;
  }
}

}  // namespace spindrift::client
