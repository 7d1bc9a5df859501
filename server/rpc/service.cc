#include "server/rpc/service.h"

#include <absl/time/clock.h>

#include "server/rpc/cursor_stream.h"
#include "spindrift/v1/service.grpc.pb.h"

namespace spindrift::server {
namespace {

using grpc::ServerContext;

// Streams of data use the callback API, so that they hold no thread. The other calls may compile a
// scene or wait for a step to end, which a callback must not, so they run on gRPC's blocking
// threads.
using ServiceBase = v1::Spindrift::WithCallbackMethod_StreamFrames<
    v1::Spindrift::WithCallbackMethod_StreamCheckpoint<v1::Spindrift::Service>>;

class Service final : public ServiceBase {
 public:
  Service(const DeviceRoster& devices, AssetStore& assets, SessionTable& sessions, Metrics& metrics)
      : devices_(devices), assets_(assets), sessions_(sessions), metrics_(metrics) {}

  grpc::Status GetServerInfo(ServerContext* context, const v1::GetServerInfoRequest* /*request*/,
                             v1::ServerInfo* info) override {
    return Serve("GetServerInfo", context, [&] {
      info->set_release(wire::kRelease);
      for (const std::string& name : devices_.names()) info->add_devices(name);
      for (const std::string& fault : devices_.faults()) info->add_device_faults(fault);
      for (const int width : SimdWidths()) info->add_simd_widths(width);
      info->set_threads(devices_.hardware().threads());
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
    return CursorStream<Message>::Start(call, make_cursor(**session, request),
                                        (*session)->log().get());
  }

  const DeviceRoster& devices_;
  AssetStore& assets_;
  SessionTable& sessions_;
  Metrics& metrics_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeService(const DeviceRoster& devices, AssetStore& assets,
                                           SessionTable& sessions, Metrics& metrics) {
  return std::make_unique<Service>(devices, assets, sessions, metrics);
}

}  // namespace spindrift::server
