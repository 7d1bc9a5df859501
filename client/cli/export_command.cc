#include <iostream>

#include "client/cli/commands.h"
#include "client/job/take_folder.h"

namespace spindrift::client {

absl::Status ExportCommand(const ServerChoice& server, const std::string& session,
                           const std::string& folder) {
  ASSIGN_OR_RETURN(const Connection connection, Connection::Open(server));
  const absl::StatusOr<v1::Session> known = connection.client.Get(session);
  if (absl::IsNotFound(known.status())) return absl::InvalidArgumentError(known.status().message());
  RETURN_IF_ERROR(known.status());
  RETURN_IF_ERROR(SaveTake(connection.client, session, folder));
  if (!known->draft().empty())
    std::cerr << "spindrift: this is a draft: " << known->draft() << '\n';
  std::cout << "The take is " << (std::filesystem::path(folder) / "scene.yaml").string() << '\n';
  return absl::OkStatus();
}

}  // namespace spindrift::client
