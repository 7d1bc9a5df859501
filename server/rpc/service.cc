#include "server/rpc/service.h"

#include <absl/time/clock.h>

#include "proto/scene/timeline.h"
#include "server/preview/stage.h"
#include "server/rpc/cursor_stream.h"
#include "server/rpc/preview_cursor.h"
#include "server/scene/scene_reader.h"
#include "server/scene/take_export.h"
#include "server/session/query.h"
#include "spindrift/v1/service.grpc.pb.h"

namespace spindrift::server {
namespace {

using grpc::ServerContext;

// Streams of frames use the callback API, so that they hold no thread. The other calls may compile
// a scene or wait for a step to end, which a callback must not, so they run on gRPC's blocking
// threads.
using ServiceBase =
    v1::Spindrift::WithCallbackMethod_StreamFrames<v1::Spindrift::WithCallbackMethod_StreamPreview<
        v1::Spindrift::WithCallbackMethod_StreamCheckpoint<v1::Spindrift::Service>>>;

v1::Take Describe(const Take& take) {
  v1::Take message;
  *message.mutable_scene() = take.scene();
  message.set_revision(take.revision());
  return message;
}

absl::Status SendFile(const std::string& path, std::string_view bytes,
                      grpc::ServerWriter<v1::FilePiece>& writer) {
  v1::FilePiece piece;
  piece.set_path(path);
  for (size_t at = 0; at < bytes.size(); at += wire::kChunkBytes) {
    piece.set_data(std::string(bytes.substr(at, wire::kChunkBytes)));
    if (!writer.Write(piece)) return absl::CancelledError("the client went away");
  }
  return absl::OkStatus();
}

class Service final : public ServiceBase {
 public:
  Service(const DeviceRoster& devices, AssetStore& assets, SessionTable& sessions, Metrics& metrics,
          std::string http_address)
      : devices_(devices),
        assets_(assets),
        sessions_(sessions),
        metrics_(metrics),
        http_address_(std::move(http_address)) {}

  grpc::Status GetServerInfo(ServerContext* context, const v1::GetServerInfoRequest* /*request*/,
                             v1::ServerInfo* info) override {
    return Serve("GetServerInfo", context, [&] {
      info->set_release(wire::kRelease);
      for (const std::string& name : devices_.names()) info->add_devices(name);
      for (const std::string& fault : devices_.faults()) info->add_device_faults(fault);
      for (const int width : SimdWidths()) info->add_simd_widths(width);
      info->set_threads(devices_.hardware().threads());
      info->set_http_address(http_address_);
      info->set_memory_bytes(sessions_.memory_bytes());
      return absl::OkStatus();
    });
  }

  grpc::Status UploadAsset(ServerContext* context, const v1::UploadAssetRequest* request,
                           v1::UploadAssetResponse* response) override {
    return Serve("UploadAsset", context, [&] {
      ASSIGN_OR_RETURN(const int64_t received, assets_.Append(request->sha256(), request->size(),
                                                              request->offset(), request->data()));
      response->set_received(received);
      return absl::OkStatus();
    });
  }

  grpc::Status CheckScene(ServerContext* context, const v1::CheckSceneRequest* request,
                          v1::SceneSize* size) override {
    return Serve("CheckScene", context, [&] {
      ASSIGN_OR_RETURN(*size, sessions_.Check(request->scene(), request->options()));
      return absl::OkStatus();
    });
  }

  grpc::Status ReadScene(ServerContext* context, const v1::ReadSceneRequest* request,
                         v1::Scene* scene) override {
    return Serve("ReadScene", context, [&] {
      ASSIGN_OR_RETURN(*scene, server::ReadScene(*request, assets_));
      return absl::OkStatus();
    });
  }

  grpc::Status CreateSession(ServerContext* context, const v1::CreateSessionRequest* request,
                             v1::Session* response) override {
    return Serve("CreateSession", context, [&] {
      ASSIGN_OR_RETURN(const auto session, sessions_.Create(*request));
      *response = session->Describe(/*with_kernels=*/true);
      if (!context->IsCancelled()) return absl::OkStatus();
      // Nobody has learned its id, so nobody would ever delete it.
      sessions_.Delete(response->id()).IgnoreError();
      return absl::CancelledError("the client went away");
    });
  }

  grpc::Status GetSession(ServerContext* context, const v1::SessionRequest* request,
                          v1::Session* response) override {
    return OnSession("GetSession", context, request->session(), response,
                     [](Session& /*session*/) { return absl::OkStatus(); });
  }

  grpc::Status ListSessions(ServerContext* context, const v1::ListSessionsRequest* /*request*/,
                            v1::ListSessionsResponse* response) override {
    return Serve("ListSessions", context, [&] {
      for (const auto& session : sessions_.List()) {
        *response->add_sessions() = session->Describe(/*with_kernels=*/false);
      }
      return absl::OkStatus();
    });
  }

  grpc::Status RunSession(ServerContext* context, const v1::SessionRequest* request,
                          v1::Session* response) override {
    return OnSession("RunSession", context, request->session(), response,
                     [](Session& session) { return session.Advance(INT32_MAX); });
  }

  grpc::Status StepSession(ServerContext* context, const v1::StepSessionRequest* request,
                           v1::Session* response) override {
    return OnSession("StepSession", context, request->session(), response, [&](Session& session) {
      if (request->frames() < 0) return absl::InvalidArgumentError("frames must not be negative");
      return session.Advance(std::max(request->frames(), 1));
    });
  }

  grpc::Status PauseSession(ServerContext* context, const v1::SessionRequest* request,
                            v1::Session* response) override {
    return OnSession("PauseSession", context, request->session(), response, [](Session& session) {
      session.Pause();
      return absl::OkStatus();
    });
  }

  grpc::Status DeleteSession(ServerContext* context, const v1::SessionRequest* request,
                             v1::DeleteSessionResponse* /*response*/) override {
    return Serve("DeleteSession", context, [&] { return sessions_.Delete(request->session()); });
  }

  grpc::Status HoldSession(ServerContext* context, const v1::SessionRequest* request,
                           grpc::ServerWriter<v1::Session>* writer) override {
    return Serve("HoldSession", context, [&] {
      {
        ASSIGN_OR_RETURN(const auto session, sessions_.Find(request->session()));
        writer->Write(session->Describe(/*with_kernels=*/false));
      }
      // gRPC gives a blocking call no way to wait for its own cancellation.
      while (!context->IsCancelled() && sessions_.Find(request->session()).ok()) {
        absl::SleepFor(absl::Milliseconds(20));
      }
      sessions_.Delete(request->session()).IgnoreError();
      return absl::OkStatus();
    });
  }

  grpc::Status EditSession(ServerContext* context, const v1::EditSessionRequest* request,
                           v1::Take* response) override {
    return Serve("EditSession", context, [&] {
      ASSIGN_OR_RETURN(const auto session, sessions_.Find(request->session()));
      ASSIGN_OR_RETURN(const auto take, session->Edit(*request));
      *response = Describe(*take);
      return absl::OkStatus();
    });
  }

  grpc::Status GetTake(ServerContext* context, const v1::SessionRequest* request,
                       v1::Take* response) override {
    return Serve("GetTake", context, [&] {
      ASSIGN_OR_RETURN(const auto session, sessions_.Find(request->session()));
      *response = Describe(*session->take());
      return absl::OkStatus();
    });
  }

  grpc::Status ExportTake(ServerContext* context, const v1::SessionRequest* request,
                          grpc::ServerWriter<v1::FilePiece>* writer) override {
    return Serve("ExportTake", context, [&] {
      ASSIGN_OR_RETURN(const auto session, sessions_.Find(request->session()));
      const auto [take, frames] = session->TakeSoFar();
      return server::ExportTake(take->scene(), frames, assets_,
                                [&](const std::string& path, std::string_view bytes) {
                                  return SendFile(path, bytes, *writer);
                                });
    });
  }

  grpc::Status StreamStage(ServerContext* context, const v1::SessionRequest* request,
                           grpc::ServerWriter<v1::StagePiece>* writer) override {
    return Serve("StreamStage", context, [&] {
      ASSIGN_OR_RETURN(const auto session, sessions_.Find(request->session()));
      SendStage(session->take()->base(),
                [&](const v1::StagePiece& piece) { return writer->Write(piece); });
      return absl::OkStatus();
    });
  }

  grpc::Status StreamForms(ServerContext* context, const v1::StreamFormsRequest* request,
                           grpc::ServerWriter<v1::StagePiece>* writer) override {
    return Serve("StreamForms", context, [&] {
      ASSIGN_OR_RETURN(const auto session, sessions_.Find(request->session()));
      RETURN_IF_ERROR(CheckRange(*session, request->frame(), request->frame()));
      const std::shared_ptr<const Take> take = session->take();
      ASSIGN_OR_RETURN(const auto model, take->ModelFor(request->frame()));
      SendForms(*model, wire::TimeOfFrame(take->scene(), request->frame()),
                [&](const v1::StagePiece& piece) { return writer->Write(piece); });
      return absl::OkStatus();
    });
  }

  grpc::Status Query(ServerContext* context, const v1::QueryRequest* request,
                     v1::QueryResponse* response) override {
    return Serve("Query", context, [&] {
      ASSIGN_OR_RETURN(const auto session, sessions_.Find(request->session()));
      const std::shared_ptr<const Snapshot> snapshot = session->latest();
      if (!snapshot)
        return absl::FailedPreconditionError(
            "the session has no frame just now; ask again once it has");
      ASSIGN_OR_RETURN(*response, AnswerQuery(*request, *snapshot, assets_,
                                              [&] { return context->IsCancelled(); }));
      return absl::OkStatus();
    });
  }

  grpc::Status ReleaseFrames(ServerContext* context, const v1::ReleaseFramesRequest* request,
                             v1::ReleaseFramesResponse* /*response*/) override {
    return Serve("ReleaseFrames", context, [&] {
      ASSIGN_OR_RETURN(const auto session, sessions_.Find(request->session()));
      session->log()->Release(request->through_frame());
      return absl::OkStatus();
    });
  }

  grpc::ServerWriteReactor<v1::FramePart>* StreamFrames(
      grpc::CallbackServerContext* context, const v1::StreamFramesRequest* request) override {
    return Stream<v1::FramePart>("StreamFrames", context, *request, FrameCursor);
  }

  grpc::ServerWriteReactor<v1::PreviewPart>* StreamPreview(
      grpc::CallbackServerContext* context, const v1::StreamPreviewRequest* request) override {
    return Stream<v1::PreviewPart>("StreamPreview", context, *request, PreviewCursor);
  }

  grpc::ServerWriteReactor<v1::CheckpointPart>* StreamCheckpoint(
      grpc::CallbackServerContext* context, const v1::StreamCheckpointRequest* request) override {
    return Stream<v1::CheckpointPart>("StreamCheckpoint", context, *request, CheckpointCursor);
  }

 private:
  grpc::Status Serve(const char* method, ServerContext* context,
                     absl::FunctionRef<absl::Status()> work) {
    const CallRecord call(metrics_, method, *context);
    return call.End(work());
  }

  // Answers with the session as `work` leaves it.
  grpc::Status OnSession(const char* method, ServerContext* context, const std::string& id,
                         v1::Session* response, absl::FunctionRef<absl::Status(Session&)> work) {
    return Serve(method, context, [&] {
      ASSIGN_OR_RETURN(const auto session, sessions_.Find(id));
      RETURN_IF_ERROR(work(*session));
      *response = session->Describe(/*with_kernels=*/true);
      return absl::OkStatus();
    });
  }

  template <class Message, class Request, class MakeCursor>
  CursorStream<Message>* Stream(const char* method, grpc::CallbackServerContext* context,
                                const Request& request, const MakeCursor& make_cursor) {
    const CallRecord call(metrics_, method, *context);
    const auto session = sessions_.Find(request.session());
    if (!session.ok()) return CursorStream<Message>::Start(call, session.status(), nullptr);
    return CursorStream<Message>::Start(call, make_cursor(*session, request),
                                        (*session)->log().get());
  }

  const DeviceRoster& devices_;
  AssetStore& assets_;
  SessionTable& sessions_;
  Metrics& metrics_;
  const std::string http_address_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeService(const DeviceRoster& devices, AssetStore& assets,
                                           SessionTable& sessions, Metrics& metrics,
                                           std::string http_address) {
  return std::make_unique<Service>(devices, assets, sessions, metrics, std::move(http_address));
}

}  // namespace spindrift::server
