#pragma once

#include <set>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "spindrift/v1/service.pb.h"

namespace spindrift::client {

// Reads 7, 1-100, 1-100x5, -10--1 and comma lists of those. Each range ends on a frame that it
// holds.
absl::StatusOr<std::vector<v1::FrameRange>> ParseFrameList(const std::string& text);
// Writes such a list.
std::string FrameListText(std::set<int32_t>::const_iterator next,
                          std::set<int32_t>::const_iterator end);

}  // namespace spindrift::client
