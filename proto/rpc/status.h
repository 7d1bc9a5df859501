#pragma once

#include <string>

#include <absl/status/status.h>

namespace spindrift::wire {

// Returns the same error with `prefix` before its message.
inline absl::Status Prefixed(const std::string& prefix, const absl::Status& status) {
  return {status.code(), prefix + std::string(status.message())};
}

}  // namespace spindrift::wire
