#pragma once

#include <filesystem>

#include "client/rpc/client.h"

namespace spindrift::client {

// Saves a session's take as a self-contained folder. The folder appears atomically, and never
// replaces one that has files.
absl::Status SaveTake(const Client& client, const std::string& session,
                      const std::filesystem::path& folder);

}  // namespace spindrift::client
