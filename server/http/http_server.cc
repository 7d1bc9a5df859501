#include "server/http/http_server.h"

#include <absl/strings/str_cat.h>
#include <civetweb.h>

#include "server/http/viewer_files.h"

namespace spindrift::server {
namespace {

// Some threads are kept from calls, for the probes.
constexpr int kMaxCalls = 160;
constexpr const char* kText = "text/plain; charset=utf-8";

void ServeFile(Exchange& exchange) {
  if (ViewerFiles().empty()) {
    return exchange.Refuse(404, "This server was built without Node.js, so it has no viewer.");
  }
  const std::string_view path = exchange.path() == "/" ? "/index.html" : exchange.path();
  for (const ViewerFile& file : ViewerFiles()) {
    if (file.path != path) continue;
    if (exchange.Header("Accept-Encoding").value_or("").find("gzip") == std::string::npos) {
      return exchange.Reply(200, file.type, file.bytes);
    }
    return exchange.Reply(200, file.type, file.gzipped, "Content-Encoding: gzip\r\n");
  }
  exchange.Refuse(404, "The paths are /, /metrics, /healthz and /readyz.");
}

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(const std::string& host, int port,
                                                              RequestGuard guard) {
  [[maybe_unused]] static const unsigned features = mg_init_library(0);
  std::unique_ptr<HttpServer> server(new HttpServer(std::move(guard)));
  const std::string address = absl::StrCat(host, ":", port);
  const std::string threads = std::to_string(kThreads);
  // clang-format off
  const char* options[] = {"listening_ports", address.c_str(),
                           "num_threads", threads.c_str(),
                           // Also how long a client may read nothing before it is dropped.
                           "request_timeout_ms", "30000",
                           // A new connection for each frame would never get up to speed.
                           "enable_keep_alive", "yes",
                           "keep_alive_timeout_ms", "3000",
                           "tcp_nodelay", "1",
                           nullptr};
  // clang-format on
  // Every request goes to Serve, so none of CivetWeb's own file handling is reachable.
  mg_callbacks callbacks = {};
  callbacks.begin_request = [](mg_connection* connection) {
    Exchange exchange(connection);
    static_cast<HttpServer*>(mg_get_request_info(connection)->user_data)->Serve(exchange);
    return exchange.code();
  };
  server->context_ = mg_start(&callbacks, server.get(), options);
  if (server->context_ == nullptr) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot serve HTTP on ", address, "; is the port in use?"));
  }
  return server;
}

HttpServer::~HttpServer() {
  if (grpc_web_) grpc_web_->Stop();
  if (context_ != nullptr) mg_stop(context_);
}

int HttpServer::port() const {
  mg_server_port port = {};
  mg_get_server_ports(context_, 1, &port);
  return port.port;
}

void HttpServer::Open(Sources sources) {
  grpc_web_ =
      std::make_unique<GrpcWeb>(sources.calls, sources.tokens, sources.port_token, kMaxCalls);
  sources_ = std::make_unique<Sources>(std::move(sources));
  is_open_ = true;
}

void HttpServer::Serve(Exchange& exchange) {
  const std::string_view path = exchange.path();
  const bool is_probe = path == "/metrics" || path == "/healthz" || path == "/readyz";
  if (const auto objection = guard_.Objection(exchange, is_probe)) {
    return exchange.Refuse(403, *objection);
  }
  if (((GrpcWeb::Serves(path) || path == "/metrics" || path == "/readyz") && !is_open_) ||
      (path == "/readyz" && (is_draining_ || !sources_->can_work()))) {
    return exchange.Refuse(503, "not ready");
  }
  if (GrpcWeb::Serves(path)) return grpc_web_->Serve(exchange);
  if (exchange.method() != "GET" && exchange.method() != "HEAD") {
    return exchange.Refuse(405, "Only GET is served here.");
  }
  if (!is_probe) return ServeFile(exchange);
  if (path == "/metrics")
    return exchange.Reply(200, "text/plain; version=0.0.4", sources_->metrics());
  exchange.Reply(200, kText, path == "/healthz" ? "ok\n" : "ready\n");
}

}  // namespace spindrift::server
