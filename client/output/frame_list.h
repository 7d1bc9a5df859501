#pragma once

#include <set>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "spindrift/v1/service.pb.h"

namespace spindrift::client {

// Parses 7, 1-100, 1-100x5, -10--1 and comma-separated lists of those. Each range's `last` is a
// frame that the range contains.
absl::StatusOr<std::vector<v1::FrameRange>> ParseFrameList(const std::string& text);
// Formats the frames from `next` up to `end` in the syntax that ParseFrameList reads.
std::string FrameListText(std::set<int32_t>::const_iterator next,
                          std::set<int32_t>::const_iterator end);

}  // namespace spindrift::client
