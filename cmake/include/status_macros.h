// Early returns for absl::Status and absl::StatusOr, which Debian's Abseil does not ship. The build
// puts this header on every include path, as it does Abseil's own, because the engine and the
// protocol both need it and neither may include the other.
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
#define ASSIGN_OR_RETURN(declaration, ...)                                          \
  auto SPINDRIFT_RESULT(__LINE__) = (__VA_ARGS__);                                  \
  if (!SPINDRIFT_RESULT(__LINE__).ok()) return SPINDRIFT_RESULT(__LINE__).status(); \
  declaration = *std::move(SPINDRIFT_RESULT(__LINE__))
