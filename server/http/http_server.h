// The HTTP port: /metrics, /healthz and /readyz.
#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "server/metrics/metrics.h"

struct mg_context;
struct mg_connection;

namespace spindrift::server {

class HttpServer {
 public:
  // `host` is a numeric address, in brackets if it is IPv6; port 0 picks a free one. `metrics` must
  // outlive the server.
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(const std::string& host, int port,
                                                           Metrics& metrics);
  ~HttpServer();

  int port() const;
  // Thread-safe.
  void SetReady(bool ready) { ready_ = ready; }

 private:
  explicit HttpServer(Metrics& metrics) : metrics_(metrics) {}
  static int Serve(mg_connection* connection);

  Metrics& metrics_;
  std::atomic<bool> ready_ = false;
  mg_context* context_ = nullptr;
};

}  // namespace spindrift::server
