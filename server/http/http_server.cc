#include "server/http/http_server.h"

#include <absl/strings/str_cat.h>
#include <civetweb.h>

namespace spindrift::server {
namespace {

int Reply(mg_connection* connection, int code, const std::string& body,
          const char* type = "text/plain; charset=utf-8") {
  const std::string head =
      absl::StrCat("HTTP/1.1 ", code, " ", mg_get_response_code_text(connection, code),
                   "\r\nContent-Type: ", type, "\r\nContent-Length: ", body.size(),
                   "\r\nConnection: close\r\n\r\n");
  mg_write(connection, head.data(), head.size());
  if (std::string_view(mg_get_request_info(connection)->request_method) != "HEAD") {
    mg_write(connection, body.data(), body.size());
  }
  return code;
}

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(const std::string& host, int port,
                                                              Metrics& metrics) {
  [[maybe_unused]] static const unsigned features = mg_init_library(0);
  std::unique_ptr<HttpServer> server(new HttpServer(metrics));
  const std::string address = absl::StrCat(host, ":", port);
  const char* options[] = {"listening_ports",    address.c_str(), "num_threads", "4",
                           "request_timeout_ms", "5000",          nullptr};
  // Every request goes to Serve, so none of CivetWeb's own file handling is reachable.
  mg_callbacks callbacks = {};
  callbacks.begin_request = Serve;
  server->context_ = mg_start(&callbacks, server.get(), options);
  if (server->context_ == nullptr) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot serve HTTP on ", address, "; is the port in use?"));
  }
  return server;
}

HttpServer::~HttpServer() {
  if (context_ != nullptr) mg_stop(context_);
}

int HttpServer::port() const {
  mg_server_port port = {};
  mg_get_server_ports(context_, 1, &port);
  return port.port;
}

int HttpServer::Serve(mg_connection* connection) {
  const mg_request_info& request = *mg_get_request_info(connection);
  auto& server = *static_cast<HttpServer*>(request.user_data);
  const std::string_view method = request.request_method;
  const std::string_view path = request.local_uri == nullptr ? "" : request.local_uri;
  if (method != "GET" && method != "HEAD") return Reply(connection, 405, "only GET is served\n");
  if (path == "/metrics") {
    return Reply(connection, 200, server.metrics_.Text(), "text/plain; version=0.0.4");
  }
  if (path == "/healthz") return Reply(connection, 200, "ok\n");
  if (path == "/readyz") {
    return server.ready_ ? Reply(connection, 200, "ready\n")
                         : Reply(connection, 503, "not ready\n");
  }
  return Reply(connection, 404, "the paths are /metrics, /healthz and /readyz\n");
}

}  // namespace spindrift::server
