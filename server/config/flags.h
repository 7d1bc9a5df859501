#pragma once

#include <optional>

#include "server/config/settings.h"

namespace spindrift::server {

// Returns an exit code if the program should end, after printing the reason. A private server
// serves one client until its standard input closes.
std::optional<int> ParseFlags(int argc, char** argv, Settings& settings);

}  // namespace spindrift::server
