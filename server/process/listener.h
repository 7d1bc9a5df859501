// A TCP port, whose connections a thread of its own accepts and hands on, up to a number at once.
// gRPC has no such limit, and without one clients could use up the descriptors that sessions need.
#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "proto/files/file.h"
#include "server/metrics/metrics.h"
#include "server/process/settings.h"

namespace spindrift::server {

class Listener {
 public:
  // It owns the socket, which does not block.
  using Take = std::function<void(int socket)>;

  static absl::StatusOr<std::unique_ptr<Listener>> Bind(const Endpoint& endpoint);
  ~Listener();

  int port() const;
  // Once. Connections wait until then. `metrics` must outlive the listener.
  void Start(int max_connections, Metrics& metrics, Take take);

 private:
  Listener() = default;
  void Run(size_t max_connections, Metrics& metrics, const Take& take);

  wire::Descriptor socket_;
  std::thread thread_;
};

}  // namespace spindrift::server
