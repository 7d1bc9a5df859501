// A connection to a server. See service.proto for what each call does. This class fills in request
// ids, and retries calls as Access says. Thread-safe.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "client/rpc/access.h"
#include "client/rpc/frame.h"
#include "client/scene/scene_file.h"
#include "proto/codec/preview_decoder.h"
#include "spindrift/v1/service.pb.h"

namespace spindrift::client {

template <class Item>
class Stream {
 public:
  virtual ~Stream() = default;

  // Waits for the next frame, and returns nullopt after the last. Call it from one thread at a
  // time.
  virtual absl::StatusOr<std::optional<Item>> Next() = 0;
  // Makes Next return CANCELLED. It may be called from any thread.
  virtual void Cancel() = 0;
};

using FrameStream = Stream<Frame>;
using PreviewStream = Stream<wire::Preview>;

// The assembled reply of MeshParticles.
struct ParticleMesh {
  size_t vertex_count = 0;
  std::vector<v1::Column> vertices;
  std::vector<std::array<int32_t, 3>> triangles;
};

class Channel;

std::string NewRequestId();

// Whether an error says that the server was lost, and came back without the session.
bool HasLostSession(const absl::Status& error);

class Client {
 public:
  // `address` is HOST:PORT or unix:PATH. Returns UNAVAILABLE if no server answers there.
  static absl::StatusOr<Client> Connect(const std::string& address, Access access = {});

  // info() is from the time of connecting, and GetInfo() asks the server again.
  const v1::ServerInfo& info() const { return info_; }
  absl::StatusOr<v1::ServerInfo> GetInfo() const;
  // Returns the URL as seen from this machine, or INVALID_ARGUMENT if the server has no HTTP port.
  absl::StatusOr<std::string> ViewerUrl() const;

  // Sends what the server does not have yet, and returns the asset's name.
  absl::StatusOr<std::string> Upload(std::string_view bytes) const;
  absl::Status UploadAssets(const SceneFile& scene) const;

  // These upload the scene's assets first. An error about the scene gives a location in its file.
  absl::StatusOr<v1::SceneSize> Check(const SceneFile& scene,
                                      const v1::SessionOptions& options = {}) const;
  absl::StatusOr<v1::Session> Create(const SceneFile& scene, const v1::SessionOptions& options = {},
                                     const std::vector<std::string>& checkpoint_assets = {}) const;
  // These are for a scene whose assets are already on the server.
  absl::StatusOr<v1::SceneSize> Check(const v1::Scene& scene,
                                      const v1::SessionOptions& options) const;
  absl::StatusOr<v1::Session> Create(v1::CreateSessionRequest request) const;
  absl::StatusOr<v1::Session> Fork(v1::ForkSessionRequest request) const;

  absl::StatusOr<v1::Session> Get(const std::string& session) const;
  absl::StatusOr<v1::ListSessionsResponse> List() const;
  absl::StatusOr<v1::Session> Run(const std::string& session) const;
  absl::StatusOr<v1::Session> Step(const std::string& session, int32_t frames = 1,
                                   const std::string& request_id = "") const;
  absl::StatusOr<v1::Session> Pause(const std::string& session) const;
  absl::Status Delete(const std::string& session) const;
  absl::Status Release(const std::string& session, int32_t through_frame) const;

  absl::StatusOr<v1::Take> Edit(v1::EditSessionRequest request) const;
  absl::StatusOr<v1::Take> GetTake(const std::string& session) const;
  absl::StatusOr<v1::QueryResponse> Query(const v1::QueryRequest& request) const;
  // Calls `use` on each piece in turn.
  absl::Status Export(const std::string& session,
                      absl::FunctionRef<absl::Status(v1::FilePiece&)> use) const;

  std::unique_ptr<FrameStream> Frames(const v1::StreamFramesRequest& request) const;
  std::unique_ptr<PreviewStream> Previews(const v1::StreamPreviewRequest& request) const;
  absl::StatusOr<std::vector<v1::StagePiece>> Stage(const std::string& session) const;
  absl::StatusOr<std::vector<v1::StagePiece>> Forms(const std::string& session, int32_t frame,
                                                    std::optional<int64_t> revision = {}) const;
  // Particles that do not fit in one message are uploaded as an asset first.
  absl::StatusOr<ParticleMesh> Mesh(v1::MeshParticlesRequest request) const;
  // Calls `use` on each part in turn.
  absl::Status Checkpoint(const std::string& session, int32_t frame,
                          absl::FunctionRef<absl::Status(v1::CheckpointPart&)> use) const;
  absl::Status Capture(const std::string& session,
                       absl::FunctionRef<absl::Status(v1::CapturePart&)> use) const;
  absl::StatusOr<std::string> Trace(const std::string& session) const;

  // A call that has passed parts to a callback cannot retry by itself. This retries all of `work`.
  absl::Status WithRetries(absl::FunctionRef<absl::Status()> work) const;

 private:
  friend class SessionOwner;

  Client() = default;
  template <class Request = v1::SessionRequest>
  static Request For(const std::string& session) {
    Request request;
    request.set_session(session);
    return request;
  }

  std::shared_ptr<Channel> channel_;
  v1::ServerInfo info_;
  // The server's numeric address.
  std::string host_ = "127.0.0.1";
};

// Holds a session, and deletes it on destruction. If this process is killed, the server deletes it.
class SessionOwner {
 public:
  SessionOwner(const Client& client, std::string id);
  ~SessionOwner();

  const std::string& id() const { return id_; }

 private:
  struct Hold;

  const Client& client_;
  std::string id_;
  std::unique_ptr<Hold> hold_;
};

}  // namespace spindrift::client
