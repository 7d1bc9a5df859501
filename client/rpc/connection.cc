#include "client/rpc/connection.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

namespace spindrift::client {

absl::StatusOr<Connection> Connection::Open(const ServerChoice& choice) {
  std::unique_ptr<PrivateServer> server;
  if (choice.address.empty()) {
    std::vector<std::string> flags;
    if (!choice.devices.empty()) flags.push_back("--devices=" + absl::StrJoin(choice.devices, ","));
    if (choice.threads > 0) flags.push_back(absl::StrCat("--threads=", choice.threads));
    if (choice.viewer_port) flags.push_back(absl::StrCat("--http=127.0.0.1:", *choice.viewer_port));
    ASSIGN_OR_RETURN(server, PrivateServer::Start(flags, choice.ranks, choice.access.should_stop));
  } else if (choice.address.find(':') == std::string::npos) {
    return absl::InvalidArgumentError("--server " + choice.address + ": expected HOST:PORT");
  }
  ASSIGN_OR_RETURN(
      Client client,
      server ? Client::Connect(server->address(), {.should_stop = choice.access.should_stop})
             : Client::Connect(choice.address, choice.access));
  return Connection{std::move(server), std::move(client)};
}

}  // namespace spindrift::client
