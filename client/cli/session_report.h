// Formats sessions for the commands to print.
#pragma once

#include <string>
#include <vector>

#include "client/output/json.h"
#include "spindrift/v1/service.pb.h"

namespace spindrift::client {

JsonObject ToJson(const v1::Session& session);

// Returns a heading and one line for each session.
std::string ToTable(const std::vector<v1::Session>& sessions);

}  // namespace spindrift::client
