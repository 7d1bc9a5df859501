// Sizes and times, as operators write them.
#pragma once

#include <string>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

namespace spindrift::server {

// Accepts 8GiB, 512MB or 1.5G. Units with an i, and bare letters, are powers of 1024.
absl::StatusOr<int64_t> ParseBytes(const std::string& text);

// Accepts 500ms, 30s, 1h30m, 14d or never. A bare number is seconds.
absl::StatusOr<absl::Duration> ParseTime(const std::string& text);

// Returns text such as "1.5 GiB".
std::string SizeText(int64_t bytes);

}  // namespace spindrift::server
