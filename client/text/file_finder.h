#pragma once

#include <filesystem>
#include <functional>

#include <absl/status/statusor.h>

namespace spindrift::client {

// Maps a path that a scene or a mesh gives to the file to open for it. UNAVAILABLE means that the
// answer is pending: the finder has noted the path, and the scene will be read again once a remote
// caller has sent the file or said that there is none.
using FileFinder =
    std::function<absl::StatusOr<std::filesystem::path>(const std::filesystem::path&)>;

inline absl::StatusOr<std::filesystem::path> AsNamed(const std::filesystem::path& path) {
  return path;
}

// Returns a finder that gives the answers of `find`, and sets `is_pending` if one is UNAVAILABLE.
// A reader that sees this goes on to ask for its other files, so that they come in one round trip.
inline FileFinder WatchForPending(const FileFinder& find, bool& is_pending) {
  return [&find, &is_pending](const std::filesystem::path& path) {
    absl::StatusOr<std::filesystem::path> found = find(path);
    is_pending |= absl::IsUnavailable(found.status());
    return found;
  };
}

inline absl::Status FilesArePending() { return absl::UnavailableError("more files are needed"); }

}  // namespace spindrift::client
