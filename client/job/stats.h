#pragma once

#include <string>
#include <vector>

#include "spindrift/v1/service.pb.h"

namespace spindrift::client {

std::string HashText(uint64_t hash);

// Returns the JSON that --stats writes for the frames of one run.
std::string StatsJson(const v1::ServerInfo& server, const v1::Session& session,
                      const std::vector<v1::FrameHeader>& frames);

}  // namespace spindrift::client
