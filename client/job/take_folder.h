#pragma once

#include <filesystem>

#include "client/rpc/client.h"

namespace spindrift::client {

// Saves a session's take as a folder that runs anywhere. It appears whole or not at all, and never
// in place of one that has files.
absl::Status SaveTake(const Client& client, const std::string& session,
                      const std::filesystem::path& folder);

}  // namespace spindrift::client
