#pragma once

#include <filesystem>
#include <functional>

#include <absl/status/statusor.h>

namespace spindrift::client {

// From a path that a scene or a mesh gives, to the file that is to be opened for it.
using FileFinder =
    std::function<absl::StatusOr<std::filesystem::path>(const std::filesystem::path&)>;

inline absl::StatusOr<std::filesystem::path> AsNamed(const std::filesystem::path& path) {
  return path;
}

}  // namespace spindrift::client
