// The HTTP port: the viewer, gRPC-Web, /metrics, /healthz and /readyz.
#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "server/http/grpc_web.h"
#include "server/http/request_guard.h"
#include "server/metrics/metrics.h"

struct mg_context;

namespace spindrift::server {

class HttpServer {
 public:
  // `host` is a numeric address, in brackets if it is IPv6; port 0 picks a free one. `metrics` must
  // outlive the server.
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(const std::string& host, int port,
                                                           RequestGuard guard, Metrics& metrics);
  ~HttpServer();

  int port() const;
  // Once. It is ready from then on, and passes calls to `channel`.
  void Open(std::shared_ptr<grpc::Channel> channel);
  // It is not ready any more.
  void Drain() { ready_ = false; }

 private:
  HttpServer(RequestGuard guard, Metrics& metrics) : guard_(std::move(guard)), metrics_(metrics) {}
  void Serve(Exchange& exchange);

  const RequestGuard guard_;
  Metrics& metrics_;
  // Set before `ready_` is.
  std::unique_ptr<GrpcWeb> grpc_web_;
  std::atomic<bool> ready_ = false;
  mg_context* context_ = nullptr;
};

}  // namespace spindrift::server
