// Sizes in bytes, as the command's flags and messages spell them.
#pragma once

#include <cstdint>
#include <string>

#include <absl/status/statusor.h>

namespace spindrift::client {

// Accepts the spellings of the server's flags, such as 8GiB, 512MB and 1.5G. A unit with an "i",
// or a bare letter, is a power of 1024.
absl::StatusOr<int64_t> ParseBytes(const std::string& text);

// Formats a size such as "1.5 GiB".
std::string SizeText(int64_t bytes);

}  // namespace spindrift::client
