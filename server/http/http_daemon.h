// HTTP and HTTPS over libmicrohttpd, with a thread for each connection. This is the only code that
// knows the library, and it enforces the limits on time and size.
#pragma once

#include <absl/status/statusor.h>

#include "server/http/http_message.h"
#include "server/http/socket_deadlines.h"
#include "server/net/tls_identity.h"

struct MHD_Daemon;

namespace spindrift::server {

class HttpDaemon {
 public:
  // A browser opens up to six connections.
  static constexpr int kMaxConnections = 192;

  // It is called on a connection's thread, once a request's headers have arrived.
  using Handler = std::function<HttpRoute(const HttpRequest&)>;

  static absl::StatusOr<std::unique_ptr<HttpDaemon>> Start(std::optional<TlsIdentity> tls,
                                                           Handler handler);
  // Closes every connection, and waits for the handlers and streams to return.
  ~HttpDaemon();

  // Takes ownership of an accepted socket, and returns at once. The caller keeps the number of open
  // sockets within kMaxConnections. Thread-safe.
  void AddConnection(int socket);

 private:
  struct Callbacks;

  HttpDaemon(std::optional<TlsIdentity> tls, Handler handler)
      : tls_(std::move(tls)), handler_(std::move(handler)) {}

  const std::optional<TlsIdentity> tls_;
  const Handler handler_;
  SocketDeadlines deadlines_;
  MHD_Daemon* daemon_ = nullptr;
};

}  // namespace spindrift::server
