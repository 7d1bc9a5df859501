#pragma once

#include <optional>

#include "server/process/settings.h"

namespace spindrift::server {

// Returns the exit code where the program should end, having said why. A private server serves one
// client until its standard input closes.
std::optional<int> ParseFlags(int argc, char** argv, Settings& settings);

}  // namespace spindrift::server
