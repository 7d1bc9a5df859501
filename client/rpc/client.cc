#include "client/rpc/client.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>
#include <grpcpp/create_channel.h>

#include "proto/files/sha256.h"
#include "proto/rpc/keep_grpc.h"
#include "proto/rpc/protocol.h"
#include "proto/rpc/status_macros.h"
#include "proto/scene/scene_error.h"
#include "spindrift/v1/service.grpc.pb.h"

namespace spindrift::client {
namespace {

using Stub = v1::Spindrift::Stub;

constexpr const char* kLost = "lost the server: ";
// For the calls that a client makes on its way out, so that a stalled server cannot keep it.
constexpr int kQuickSeconds = 5;
constexpr int kOneStepSeconds = 120;

absl::Status FromGrpc(const grpc::Status& status, const grpc::ClientContext& context) {
  absl::Status result(static_cast<absl::StatusCode>(status.error_code()), status.error_message());
  if (absl::IsUnavailable(result) || absl::IsDeadlineExceeded(result)) {
    return absl::UnavailableError(kLost + status.error_message());
  }
  const auto& metadata = context.GetServerTrailingMetadata();
  const auto path = metadata.find(wire::kScenePathMetadata);
  if (path == metadata.end()) return result;
  return wire::WithScenePath(result, {path->second.begin(), path->second.end()});
}

template <class Request, class Response>
absl::StatusOr<Response> Call(
    Stub& stub, grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Response*),
    const Request& request, int deadline_seconds = 0, std::string* peer = nullptr) {
  grpc::ClientContext context;
  if (deadline_seconds > 0) {
    context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(deadline_seconds));
  }
  Response response;
  const grpc::Status status = (stub.*method)(&context, request, &response);
  if (!status.ok()) return FromGrpc(status, context);
  if (peer != nullptr) *peer = context.peer();
  return response;
}

template <class Request = v1::SessionRequest>
Request For(const std::string& session) {
  Request request;
  request.set_session(session);
  return request;
}

// The reading end of a server-streaming call.
template <class Message>
class Incoming {
 public:
  template <class Request>
  Incoming(Stub& stub,
           std::unique_ptr<grpc::ClientReader<Message>> (Stub::*method)(grpc::ClientContext*,
                                                                        const Request&),
           const Request& request)
      : reader_((stub.*method)(&context_, request)) {}
  ~Incoming() {
    Cancel();
    for (Message rest; Read(rest).value_or(false);) {
    }
  }

  // False at the end.
  absl::StatusOr<bool> Read(Message& message) {
    if (!end_ && reader_->Read(&message)) return true;
    if (!end_) end_ = FromGrpc(reader_->Finish(), context_);
    RETURN_IF_ERROR(*end_);
    return false;
  }
  absl::Status ReadAll(absl::FunctionRef<absl::Status(Message&)> use) {
    for (Message message;;) {
      ASSIGN_OR_RETURN(const bool more, Read(message));
      if (!more) return absl::OkStatus();
      RETURN_IF_ERROR(use(message));
    }
  }
  void Cancel() { context_.TryCancel(); }

 private:
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReader<Message>> reader_;
  std::optional<absl::Status> end_;
};

bool Hold(const std::vector<v1::Column>& columns, int64_t rows) {
  return std::ranges::all_of(columns, [&](const v1::Column& column) {
    return std::ssize(column.values()) == wire::BytesPerParticle(column) * rows;
  });
}

absl::StatusOr<std::vector<v1::StagePiece>> AllOf(Incoming<v1::StagePiece>&& pieces) {
  std::vector<v1::StagePiece> all;
  RETURN_IF_ERROR(pieces.ReadAll([&](v1::StagePiece& piece) {
    all.push_back(std::move(piece));
    return absl::OkStatus();
  }));
  return all;
}

class GrpcFrameStream final : public FrameStream {
 public:
  GrpcFrameStream(Stub& stub, const v1::StreamFramesRequest& request)
      : parts_(stub, &Stub::StreamFrames, request) {}

  absl::StatusOr<std::optional<Frame>> Next() override {
    v1::FramePart part;
    ASSIGN_OR_RETURN(const bool more, parts_.Read(part));
    if (!more) return std::nullopt;
    Frame frame{part.header()};
    bool whole = part.has_header();
    for (int32_t chunk = 0; whole && chunk < frame.header.chunks(); ++chunk) {
      ASSIGN_OR_RETURN(whole, parts_.Read(part));
      RETURN_IF_ERROR(frame.Append(part.chunk()));
    }
    Frame contacts;
    for (int32_t chunk = 0; whole && chunk < frame.header.contact_chunks(); ++chunk) {
      ASSIGN_OR_RETURN(whole, parts_.Read(part));
      RETURN_IF_ERROR(contacts.Append(part.contacts()));
    }
    frame.contacts = std::move(contacts.columns);
    for (int32_t chunk = 0; whole && chunk < frame.header.surface_chunks(); ++chunk) {
      ASSIGN_OR_RETURN(whole, parts_.Read(part));
      frame.Append(part.surface());
    }
    if (!whole || !Hold(frame.columns, frame.header.particles()) ||
        !Hold(frame.contacts, frame.header.contacts()))
      return absl::DataLossError("the server sent a frame that is not whole");
    return std::optional(std::move(frame));
  }

  void Cancel() override { parts_.Cancel(); }

 private:
  Incoming<v1::FramePart> parts_;
};

class GrpcPreviewStream final : public PreviewStream {
 public:
  GrpcPreviewStream(Stub& stub, const v1::StreamPreviewRequest& request)
      : parts_(stub, &Stub::StreamPreview, request) {}

  absl::StatusOr<std::optional<wire::Preview>> Next() override {
    v1::PreviewPart first;
    ASSIGN_OR_RETURN(const bool more, parts_.Read(first));
    if (!more) return std::nullopt;
    ASSIGN_OR_RETURN(wire::Preview preview, wire::DecodePreview(first, [&](v1::PreviewPart& part) {
                       return parts_.Read(part);
                     }));
    return std::optional(std::move(preview));
  }

  void Cancel() override { parts_.Cancel(); }

 private:
  Incoming<v1::PreviewPart> parts_;
};

}  // namespace

struct Client::Channel {
  Stub stub;
};

absl::StatusOr<Client> Client::Connect(const std::string& address) {
  wire::KeepGrpcUntilExit();
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(wire::kMostMessageBytes);
  // A farm's web proxy settings are not meant for its simulation servers.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, wire::kKeepaliveMilliseconds);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // A private server stops and goes on with its job when a farm suspends that.
  if (address.starts_with("unix:")) arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, INT32_MAX);
  Client client;
  client.channel_ = std::make_shared<Channel>(Channel{
      Stub(grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments))});
  std::string peer;
  auto info =
      Call(client.channel_->stub, &Stub::GetServerInfo, v1::GetServerInfoRequest(), 15, &peer);
  if (!info.ok()) {
    return absl::UnavailableError("cannot reach a Spindrift server at " + address + ": " +
                                  std::string(absl::StripPrefix(info.status().message(), kLost)));
  }
  client.info_ = *std::move(info);
  // As in ipv4:10.0.0.7:7400 or ipv6:%5B::1%5D:7400.
  if (peer.starts_with("ipv")) {
    client.host_ =
        absl::StrReplaceAll(peer.substr(5, peer.rfind(':') - 5), {{"%5B", "["}, {"%5D", "]"}});
  }
  return client;
}

absl::StatusOr<std::string> Client::ViewerUrl() const {
  const std::string& bound = info_.http_address();
  const size_t colon = bound.rfind(':');
  if (colon == std::string::npos) {
    return absl::InvalidArgumentError("the server has no viewer, because its --http is off");
  }
  const bool is_everywhere = bound.starts_with("0.0.0.0:") || bound.starts_with("[::]:");
  return "http://" + (is_everywhere ? host_ + bound.substr(colon) : bound) + "/";
}

absl::StatusOr<std::string> Client::Upload(std::string_view bytes) const {
  v1::UploadAssetRequest request;
  request.set_sha256(wire::Sha256().Add(bytes).Finish());
  request.set_size(std::ssize(bytes));
  // The first request has no data, and only asks how much is there.
  while (true) {
    ASSIGN_OR_RETURN(const auto response, Call(channel_->stub, &Stub::UploadAsset, request));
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
  v1::CheckSceneRequest request;
  *request.mutable_scene() = scene.scene();
  *request.mutable_options() = options;
  auto size = Call(channel_->stub, &Stub::CheckScene, request);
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
  auto session = Call(channel_->stub, &Stub::CreateSession, request);
  RETURN_IF_ERROR(scene.Locate(session.status()));
  return session;
}

absl::StatusOr<v1::Session> Client::Get(const std::string& session) const {
  return Call(channel_->stub, &Stub::GetSession, For(session), kQuickSeconds);
}

absl::StatusOr<v1::ListSessionsResponse> Client::List() const {
  return Call(channel_->stub, &Stub::ListSessions, v1::ListSessionsRequest(), kQuickSeconds);
}

absl::StatusOr<v1::Session> Client::Run(const std::string& session) const {
  return Call(channel_->stub, &Stub::RunSession, For(session));
}

absl::StatusOr<v1::Session> Client::Step(const std::string& session, int32_t frames) const {
  auto request = For<v1::StepSessionRequest>(session);
  request.set_frames(frames);
  return Call(channel_->stub, &Stub::StepSession, request);
}

absl::StatusOr<v1::Session> Client::Pause(const std::string& session) const {
  return Call(channel_->stub, &Stub::PauseSession, For(session), kOneStepSeconds);
}

absl::Status Client::Delete(const std::string& session) const {
  return Call(channel_->stub, &Stub::DeleteSession, For(session), kQuickSeconds).status();
}

absl::Status Client::Release(const std::string& session, int32_t through_frame) const {
  auto request = For<v1::ReleaseFramesRequest>(session);
  request.set_through_frame(through_frame);
  return Call(channel_->stub, &Stub::ReleaseFrames, request).status();
}

absl::StatusOr<v1::Take> Client::Edit(const v1::EditSessionRequest& request) const {
  return Call(channel_->stub, &Stub::EditSession, request);
}

absl::StatusOr<v1::Take> Client::GetTake(const std::string& session) const {
  return Call(channel_->stub, &Stub::GetTake, For(session), kQuickSeconds);
}

absl::StatusOr<v1::QueryResponse> Client::Query(const v1::QueryRequest& request) const {
  return Call(channel_->stub, &Stub::Query, request);
}

absl::Status Client::Export(const std::string& session,
                            absl::FunctionRef<absl::Status(v1::FilePiece&)> use) const {
  return Incoming<v1::FilePiece>(channel_->stub, &Stub::ExportTake, For(session)).ReadAll(use);
}

std::unique_ptr<PreviewStream> Client::Previews(const v1::StreamPreviewRequest& request) const {
  return std::make_unique<GrpcPreviewStream>(channel_->stub, request);
}

absl::StatusOr<std::vector<v1::StagePiece>> Client::Stage(const std::string& session) const {
  return AllOf({channel_->stub, &Stub::StreamStage, For(session)});
}

absl::StatusOr<std::vector<v1::StagePiece>> Client::Forms(const std::string& session,
                                                          int32_t frame) const {
  auto request = For<v1::StreamFormsRequest>(session);
  request.set_frame(frame);
  return AllOf({channel_->stub, &Stub::StreamForms, request});
}

std::unique_ptr<FrameStream> Client::Frames(const v1::StreamFramesRequest& request) const {
  return std::make_unique<GrpcFrameStream>(channel_->stub, request);
}

absl::Status Client::Checkpoint(const std::string& session, int32_t frame,
                                absl::FunctionRef<absl::Status(v1::CheckpointPart&)> use) const {
  auto request = For<v1::StreamCheckpointRequest>(session);
  request.set_frame(frame);
  return Incoming<v1::CheckpointPart>(channel_->stub, &Stub::StreamCheckpoint, request)
      .ReadAll(use);
}

struct SessionOwner::Hold : Incoming<v1::Session> {
  using Incoming::Incoming;
};

SessionOwner::SessionOwner(const Client& client, std::string id)
    : client_(client),
      id_(std::move(id)),
      hold_(std::make_unique<Hold>(client.channel_->stub, &Stub::HoldSession, For(id_))) {
  // If this fails, so will the next call, which reports it.
  v1::Session held;
  hold_->Read(held).IgnoreError();
}

SessionOwner::~SessionOwner() { client_.Delete(id_).IgnoreError(); }

}  // namespace spindrift::client
