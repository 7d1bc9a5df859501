// Client's streaming calls. The long-lived ones are reopened when a lost server comes back.
#include <thread>

#include "client/rpc/channel.h"
#include "client/rpc/client.h"
#include "proto/rpc/protocol.h"

namespace spindrift::client {
namespace {

template <class Message, class Request>
using StreamMethod = std::unique_ptr<grpc::ClientReader<Message>> (Stub::*)(grpc::ClientContext*,
                                                                            const Request&);

// The call is retried only if no message has arrived yet, because `use` cannot be undone.
template <class Message, class Request>
absl::Status ReadAll(Channel& channel, StreamMethod<Message, Request> method,
                     const Request& request,
                     std::type_identity_t<absl::FunctionRef<absl::Status(Message&)>> use) {
  while (true) {
    StreamReader<Message> reader(channel, method, request);
    Message message;
    absl::StatusOr<bool> more = reader.Read(message);
    if (!more.ok() && channel.WaitToRetry(more.status())) continue;
    for (; more.value_or(false); more = reader.Read(message)) RETURN_IF_ERROR(use(message));
    return more.status();
  }
}

template <class Request>
absl::StatusOr<std::vector<v1::StagePiece>> AllPieces(Channel& channel,
                                                      StreamMethod<v1::StagePiece, Request> method,
                                                      const Request& request) {
  while (true) {
    std::vector<v1::StagePiece> all;
    absl::Status read = ReadAll(channel, method, request, [&](v1::StagePiece& piece) {
      all.push_back(std::move(piece));
      return absl::OkStatus();
    });
    if (read.ok()) return all;
    if (!channel.WaitToRetry(read)) return read;
  }
}

template <class Item, class Message, class Request>
class ResumingStream final : public Stream<Item> {
 public:
  // Reads one whole item, and updates the request so that a new call would continue after that
  // item.
  using ReadItem = absl::StatusOr<std::optional<Item>> (*)(StreamReader<Message>&, Request&);

  ResumingStream(std::shared_ptr<Channel> channel, StreamMethod<Message, Request> method,
                 Request request, ReadItem read)
      : channel_(std::move(channel)), method_(method), request_(std::move(request)), read_(read) {
    reader_.emplace(*channel_, method_, request_);
  }

  absl::StatusOr<std::optional<Item>> Next() override {
    while (true) {
      absl::StatusOr<std::optional<Item>> item = read_(*reader_, request_);
      if (item.ok()) channel_->RecordResponse();
      if (item.ok() || !channel_->WaitToRetry(item.status())) return item;
      const absl::MutexLock lock(&mutex_);
      if (is_cancelled_) return absl::CancelledError();
      reader_.emplace(*channel_, method_, request_);
    }
  }

  void Cancel() override {
    const absl::MutexLock lock(&mutex_);
    is_cancelled_ = true;
    reader_->Cancel();
  }

 private:
  const std::shared_ptr<Channel> channel_;
  const StreamMethod<Message, Request> method_;
  Request request_;
  const ReadItem read_;
  // The reading thread holds this to replace the call, but not to read from it.
  absl::Mutex mutex_;
  std::optional<StreamReader<Message>> reader_;
  bool is_cancelled_ ABSL_GUARDED_BY(mutex_) = false;
};

bool HaveRows(const std::vector<v1::Column>& columns, int64_t rows) {
  return std::ranges::all_of(columns, [&](const v1::Column& column) {
    return std::ssize(column.values()) == wire::BytesPerParticle(column) * rows;
  });
}

absl::StatusOr<std::optional<Frame>> ReadFrame(StreamReader<v1::FramePart>& parts,
                                               v1::StreamFramesRequest& request) {
  v1::FramePart part;
  ASSIGN_OR_RETURN(const bool more, parts.Read(part));
  if (!more) return std::nullopt;
  Frame frame{part.header()};
  bool whole = part.has_header();
  for (int32_t chunk = 0; whole && chunk < frame.header.chunks(); ++chunk) {
    ASSIGN_OR_RETURN(whole, parts.Read(part));
    RETURN_IF_ERROR(frame.Append(part.chunk()));
  }
  Frame contacts;
  for (int32_t chunk = 0; whole && chunk < frame.header.contact_chunks(); ++chunk) {
    ASSIGN_OR_RETURN(whole, parts.Read(part));
    RETURN_IF_ERROR(contacts.Append(part.contacts()));
  }
  frame.contacts = std::move(contacts.columns);
  for (int32_t chunk = 0; whole && chunk < frame.header.surface_chunks(); ++chunk) {
    ASSIGN_OR_RETURN(whole, parts.Read(part));
    frame.Append(part.surface());
  }
  if (!whole || !HaveRows(frame.columns, frame.header.particles()) ||
      !HaveRows(frame.contacts, frame.header.contacts()))
    return absl::DataLossError("the server sent a frame that is not whole");
  request.mutable_after()->set_frame(frame.header.frame() - (frame.header.withdrawn() ? 1 : 0));
  if (!frame.header.withdrawn()) request.mutable_after()->set_revision(frame.header.revision());
  return std::optional(std::move(frame));
}

absl::StatusOr<std::optional<wire::Preview>> ReadPreview(StreamReader<v1::PreviewPart>& parts,
                                                         v1::StreamPreviewRequest& /*request*/) {
  v1::PreviewPart first;
  ASSIGN_OR_RETURN(const bool more, parts.Read(first));
  if (!more) return std::nullopt;
  ASSIGN_OR_RETURN(wire::Preview preview, wire::DecodePreview(first, [&](v1::PreviewPart& part) {
                     return parts.Read(part);
                   }));
  return std::optional(std::move(preview));
}

absl::StatusOr<std::optional<v1::Session>> ReadHold(StreamReader<v1::Session>& answers,
                                                    v1::SessionRequest& /*request*/) {
  v1::Session session;
  ASSIGN_OR_RETURN(const bool more, answers.Read(session));
  return more ? std::optional(std::move(session)) : std::nullopt;
}

}  // namespace

std::unique_ptr<FrameStream> Client::Frames(const v1::StreamFramesRequest& request) const {
  return std::make_unique<ResumingStream<Frame, v1::FramePart, v1::StreamFramesRequest>>(
      channel_, &Stub::StreamFrames, request, ReadFrame);
}

std::unique_ptr<PreviewStream> Client::Previews(const v1::StreamPreviewRequest& request) const {
  return std::make_unique<ResumingStream<wire::Preview, v1::PreviewPart, v1::StreamPreviewRequest>>(
      channel_, &Stub::StreamPreview, request, ReadPreview);
}

absl::Status Client::Export(const std::string& session,
                            absl::FunctionRef<absl::Status(v1::FilePiece&)> use) const {
  return ReadAll(*channel_, &Stub::ExportTake, For(session), use);
}

absl::Status Client::Capture(const std::string& session,
                             absl::FunctionRef<absl::Status(v1::CapturePart&)> use) const {
  return ReadAll(*channel_, &Stub::StreamCapture, For(session), use);
}

absl::StatusOr<std::string> Client::Trace(const std::string& session) const {
  std::string json;
  RETURN_IF_ERROR(WithRetries([&] {
    json.clear();
    return ReadAll(*channel_, &Stub::StreamTrace, For(session), [&](const v1::FilePiece& piece) {
      json += piece.data();
      return absl::OkStatus();
    });
  }));
  return json;
}

absl::StatusOr<std::vector<v1::StagePiece>> Client::Stage(const std::string& session) const {
  return AllPieces(*channel_, &Stub::StreamStage, For(session));
}

absl::StatusOr<std::vector<v1::StagePiece>> Client::Forms(const std::string& session, int32_t frame,
                                                          std::optional<int64_t> revision) const {
  auto request = For<v1::StreamFormsRequest>(session);
  request.set_frame(frame);
  if (revision) request.set_revision(*revision);
  return AllPieces(*channel_, &Stub::StreamForms, request);
}

absl::StatusOr<ParticleMesh> Client::Mesh(v1::MeshParticlesRequest request) const {
  std::string asset;
  if (request.ByteSizeLong() > wire::kMaxMessageBytes - wire::kChunkBytes) {
    if (request.ByteSizeLong() > wire::kMaxAssetBytes)
      return absl::InvalidArgumentError("the particles are over the limit of 1 GiB");
    asset = request.particles().SerializeAsString();
  }
  ParticleMesh mesh;
  Frame vertices;
  const auto add = [&](const v1::MeshPart& part) {
    const size_t before = mesh.triangles.size();
    const size_t count = part.triangles().size() / sizeof(mesh.triangles[0]);
    mesh.triangles.resize(before + count);
    if (count > 0)
      std::memcpy(&mesh.triangles[before], part.triangles().data(),
                  count * sizeof(mesh.triangles[0]));
    mesh.vertex_count += part.vertices().particles();
    return vertices.Append(part.vertices());
  };
  RETURN_IF_ERROR(WithRetries([&]() -> absl::Status {
    mesh = {};
    vertices = {};
    if (!asset.empty()) {
      ASSIGN_OR_RETURN(*request.mutable_asset(), Upload(asset));
    }
    return ReadAll(*channel_, &Stub::MeshParticles, request, add);
  }));
  mesh.vertices = std::move(vertices.columns);
  for (const auto& corners : mesh.triangles) {
    if (std::ranges::min(corners) < 0 ||
        std::cmp_greater_equal(std::ranges::max(corners), mesh.vertex_count))
      return absl::DataLossError("the server sent a surface that is not whole");
  }
  return mesh;
}

absl::Status Client::Checkpoint(const std::string& session, int32_t frame,
                                absl::FunctionRef<absl::Status(v1::CheckpointPart&)> use) const {
  auto request = For<v1::StreamCheckpointRequest>(session);
  request.set_frame(frame);
  return ReadAll(*channel_, &Stub::StreamCheckpoint, request, use);
}

struct SessionOwner::Hold {
  Hold(const std::shared_ptr<Channel>& channel, const v1::SessionRequest& request)
      : answers(channel, &Stub::HoldSession, request, ReadHold) {}

  ResumingStream<v1::Session, v1::Session, v1::SessionRequest> answers;
  std::thread thread;
};

SessionOwner::SessionOwner(const Client& client, std::string id)
    : client_(client),
      id_(std::move(id)),
      hold_(std::make_unique<Hold>(client.channel_, Client::For(id_))) {
  // If this fails, so will the next call, which reports it.
  if (!hold_->answers.Next().ok()) return;
  hold_->thread = std::thread([&answers = hold_->answers] {
    while (answers.Next().value_or(std::nullopt)) {
    }
  });
}

SessionOwner::~SessionOwner() {
  client_.Delete(id_).IgnoreError();
  hold_->answers.Cancel();
  if (hold_->thread.joinable()) hold_->thread.join();
}

}  // namespace spindrift::client
