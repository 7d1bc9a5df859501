// A client of either a named server or a private one.
#pragma once

#include "client/rpc/client.h"
#include "client/rpc/private_server.h"

namespace spindrift::client {

struct ServerChoice {
  // Empty for a private server.
  std::string address;
  // These are for a private server. An empty list and zero keep its defaults.
  std::vector<std::string> devices;
  int threads = 0;
  // Serves the viewer on loopback. Zero picks a free port.
  std::optional<int> viewer_port;
  // All of this but `should_stop` applies only to a named server.
  Access access;
  // A private server with more than one rank is started by mpirun.
  int ranks = 0;
};

struct Connection {
  static absl::StatusOr<Connection> Open(const ServerChoice& choice);

  // It is null for a named server.
  std::unique_ptr<PrivateServer> server;
  Client client;
};

}  // namespace spindrift::client
