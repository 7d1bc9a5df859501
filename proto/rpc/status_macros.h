// Early returns for absl::Status and absl::StatusOr. The engine has its own, as it may use nothing
// from here.
#pragma once

#include <utility>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#define RETURN_IF_ERROR(...)                                                 \
  do {                                                                       \
    if (absl::Status failure = (__VA_ARGS__); !failure.ok()) return failure; \
  } while (false)

#define SPINDRIFT_RESULT_ON(line) result_on_##line
#define SPINDRIFT_RESULT(line) SPINDRIFT_RESULT_ON(line)
#define ASSIGN_OR_RETURN(declaration, ...)              \
  auto SPINDRIFT_RESULT(__LINE__) = (__VA_ARGS__);      \
  RETURN_IF_ERROR(SPINDRIFT_RESULT(__LINE__).status()); \
  declaration = *std::move(SPINDRIFT_RESULT(__LINE__))

namespace spindrift::wire {

// The same error, with `prefix` before its message.
inline absl::Status Prefixed(const std::string& prefix, const absl::Status& status) {
  return {status.code(), prefix + std::string(status.message())};
}

}  // namespace spindrift::wire
