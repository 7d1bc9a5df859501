// The HTTP port: the viewer, gRPC-Web, /metrics, /healthz and /readyz.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "server/http/grpc_web.h"
#include "server/http/request_guard.h"

struct mg_context;

namespace spindrift::server {

class HttpServer {
 public:
  // Each open connection holds a thread, and a browser opens up to six.
  static constexpr int kThreads = 192;

  // All must outlive the server.
  struct Sources {
    std::shared_ptr<grpc::Channel> calls;
    const Tokens& tokens;
    // See GrpcWeb.
    std::string port_token;
    std::function<std::string()> metrics;
    std::function<bool()> can_work;
  };

  // `host` is a numeric address, in brackets if it is IPv6; port 0 picks a free one.
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(const std::string& host, int port,
                                                           RequestGuard guard);
  ~HttpServer();

  int port() const;
  // Once. It is ready from then on.
  void Open(Sources sources);
  // It says that it is not ready any more, and still serves.
  void Drain() { is_draining_ = true; }

 private:
  explicit HttpServer(RequestGuard guard) : guard_(std::move(guard)) {}
  void Serve(Exchange& exchange);

  const RequestGuard guard_;
  // Set before `is_open_` is.
  std::unique_ptr<Sources> sources_;
  std::unique_ptr<GrpcWeb> grpc_web_;
  std::atomic<bool> is_open_ = false, is_draining_ = false;
  mg_context* context_ = nullptr;
};

}  // namespace spindrift::server
