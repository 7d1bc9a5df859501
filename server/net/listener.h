// A TCP port with a thread that accepts connections, up to a limit on how many are open. gRPC has
// no such limit, and without one clients could use up the file descriptors that sessions need.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "proto/files/file.h"
#include "server/config/settings.h"
#include "server/telemetry/metrics.h"

namespace spindrift::server {

class Listener {
 public:
  // The handler takes ownership of the socket, which is non-blocking.
  using Handler = std::function<void(int socket)>;

  // What happens to a connection over the limit.
  enum class Overflow { kClose, kWait };

  static absl::StatusOr<std::unique_ptr<Listener>> Bind(const Endpoint& endpoint);
  ~Listener();

  int port() const;
  // Call it once; connections wait in the backlog until then. `metrics` must outlive the listener.
  void Start(int max_connections, Overflow overflow, Metrics& metrics, Handler handler);

 private:
  Listener() = default;
  void Run(size_t max_connections, Overflow overflow, Metrics& metrics, const Handler& handler);

  wire::Descriptor socket_;
  std::atomic<bool> is_closing_ = false;
  std::thread thread_;
};

}  // namespace spindrift::server
