// Early returns for absl::Status and absl::StatusOr.
#pragma once

#include <utility>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#define SD_TRY(...)                                                \
  do {                                                             \
    if (absl::Status sd_status = (__VA_ARGS__); !sd_status.ok()) { \
      return sd_status;                                            \
    }                                                              \
  } while (false)

#define SD_JOIN_TOKENS(a, b) a##b
#define SD_JOIN(a, b) SD_JOIN_TOKENS(a, b)
#define SD_ASSIGN(declaration, ...)                                                     \
  auto SD_JOIN(sd_result, __LINE__) = (__VA_ARGS__);                                    \
  if (!SD_JOIN(sd_result, __LINE__).ok()) return SD_JOIN(sd_result, __LINE__).status(); \
  declaration = *std::move(SD_JOIN(sd_result, __LINE__))
