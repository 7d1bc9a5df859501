// Sessions, as the commands print them.
#pragma once

#include <string>
#include <vector>

#include "client/output/json.h"
#include "spindrift/v1/service.pb.h"

namespace spindrift::client {

JsonObject ToJson(const v1::Session& session);

// A heading, and a line for each.
std::string ToTable(const std::vector<v1::Session>& sessions);

}  // namespace spindrift::client
