#include "server/process/server.h"

#include <sys/un.h>
#include <unistd.h>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include "proto/files/work_folder.h"
#include "proto/rpc/keep_grpc.h"
#include "proto/rpc/protocol.h"
#include "server/http/http_server.h"
#include "server/rpc/service.h"

namespace spindrift::server {

// In the order in which each needs the ones before it.
struct Server::Parts {
  Parts(std::unique_ptr<wire::WorkFolder> work_folder, DeviceRoster roster, int64_t memory_bytes)
      : folder(std::move(work_folder)),
        devices(std::move(roster)),
        metrics(memory_bytes),
        assets(folder->path() / "assets"),
        sessions(devices, assets, metrics, folder->path() / "sessions", memory_bytes) {}

  std::unique_ptr<wire::WorkFolder> folder;
  DeviceRoster devices;
  Metrics metrics;
  AssetStore assets;
  SessionTable sessions;
  std::unique_ptr<grpc::Service> service;
  std::unique_ptr<grpc::Server> grpc;
  std::unique_ptr<HttpServer> http;
};

Server::Server() = default;

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const Settings& settings) {
  wire::KeepGrpcUntilExit();
  ASSIGN_OR_RETURN(DeviceRoster devices, DeviceRoster::Create(settings.devices, settings.threads));
  ASSIGN_OR_RETURN(auto folder, wire::WorkFolder::Create(settings.state_dir));
  std::unique_ptr<Server> server(new Server);
  server->parts_ = std::make_unique<Parts>(
      std::move(folder), std::move(devices),
      settings.memory_bytes > 0 ? settings.memory_bytes : DefaultMemoryBytes());
  Parts& parts = *server->parts_;
  if (!settings.http.empty()) {
    ASSIGN_OR_RETURN(const Endpoint http,
                     ParseEndpoint("--http", settings.http, settings.insecure));
    std::vector<std::string> names = settings.http_names;
    names.push_back(settings.http);
    ASSIGN_OR_RETURN(parts.http, HttpServer::Start(http.host, http.port, {names, http.is_loopback},
                                                   parts.metrics));
    server->http_address_ = absl::StrCat(http.host, ":", parts.http->port());
  }
  parts.service = MakeService(parts.devices, parts.assets, parts.sessions, parts.metrics,
                              server->http_address_);
  RETURN_IF_ERROR(server->Listen(settings));
  if (parts.http) {
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(wire::kMostMessageBytes);
    parts.http->Open(parts.grpc->InProcessChannel(arguments));
  }
  return server;
}

absl::Status Server::Listen(const Settings& settings) {
  std::optional<Endpoint> endpoint;
  address_ = settings.listen;
  if (address_.empty()) {
    // A socket's path is limited to about 100 bytes, and an address gives some characters a
    // meaning, so an awkward folder is reached through this process's descriptor of it.
    std::string folder = parts_->folder->path();
    if (folder.size() + 8 > sizeof(sockaddr_un::sun_path) ||
        !std::ranges::all_of(folder, [](char c) {
          return absl::ascii_isalnum(c) || std::string_view("/._-").find(c) != std::string::npos;
        })) {
      folder = absl::StrCat("/proc/", getpid(), "/fd/", parts_->folder->descriptor());
    }
    address_ = "unix:" + folder + "/socket";
  } else if (!address_.starts_with("unix:")) {
    ASSIGN_OR_RETURN(endpoint, ParseEndpoint("--listen", address_, settings.insecure));
    address_ = absl::StrCat(endpoint->host, ":", endpoint->port);
  }

  [[maybe_unused]] static const bool plugged_in = [] {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    return true;
  }();
  grpc::ServerBuilder builder;
  int port = 0;
  builder.AddListeningPort(address_, grpc::InsecureServerCredentials(), &port);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             wire::kKeepaliveMilliseconds / 2);
  builder.SetMaxReceiveMessageSize(wire::kMostMessageBytes);
  builder.RegisterService(parts_->service.get());
  parts_->grpc = builder.BuildAndStart();
  if (!parts_->grpc) {
    return absl::FailedPreconditionError("cannot listen on " + address_ + "; is it in use?");
  }
  parts_->grpc->GetHealthCheckService()->SetServingStatus("spindrift.v1.Spindrift", true);
  if (endpoint) address_ = absl::StrCat(endpoint->host, ":", port);
  return absl::OkStatus();
}

Server::~Server() {
  if (!parts_ || !parts_->grpc) return;
  if (parts_->http) parts_->http->Drain();
  parts_->grpc->GetHealthCheckService()->Shutdown();
  parts_->sessions.Close();
  parts_->http.reset();
  parts_->grpc->Shutdown(std::chrono::system_clock::now() + std::chrono::seconds(1));
}

const std::vector<std::string>& Server::devices() const { return parts_->devices.names(); }
const std::vector<std::string>& Server::device_faults() const { return parts_->devices.faults(); }

}  // namespace spindrift::server
