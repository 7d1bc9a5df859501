#include <sys/resource.h>
#include <unistd.h>

#include <fstream>
#include <iostream>

#include <absl/strings/str_replace.h>

#include "client/cli/commands.h"

namespace spindrift::client {
namespace {

namespace fs = std::filesystem;

constexpr unsigned kMaxSeconds = 120;
// The reader gets the server's memory, within these.
constexpr int64_t kMinMemoryBytes = 256 << 20;
constexpr int64_t kMaxMemoryBytes = int64_t{16} << 30;

fs::path Normal(const std::string& path) {
  return fs::path(absl::StrReplaceAll(path, {{"\\", "/"}})).lexically_normal();
}

// A browser gives no folders for files that are dropped one by one, hence the search by name.
absl::StatusOr<fs::path> FindAmong(const v1::ReadSceneRequest& request, const fs::path& path) {
  const fs::path wanted = Normal(path);
  std::vector<fs::path> namesakes;
  for (const auto& [name, place] : request.files()) {
    if (Normal(name) == wanted) return fs::path(place);
    if (!request.exact_paths() && Normal(name).filename() == wanted.filename())
      namesakes.emplace_back(place);
  }
  if (namesakes.size() == 1) return namesakes[0];
  return absl::InvalidArgumentError(
      wanted.string() + (namesakes.empty() ? " is not among the files; add it along with the scene"
                                           : " could be any of several files of that name"));
}

// Counts from what is mapped already, since a sanitizer reserves terabytes before main().
void LimitMemory(int64_t bytes) {
  rlim_t mapped_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages;
  const rlim_t most = mapped_pages * static_cast<rlim_t>(getpagesize()) +
                      std::clamp(bytes, kMinMemoryBytes, kMaxMemoryBytes);
  const rlimit limit = {most, most};
  setrlimit(RLIMIT_DATA, &limit);
}

}  // namespace

absl::Status ReadSceneCommand(int64_t memory_bytes) {
  // The server waits for this, whatever is in the files.
  alarm(kMaxSeconds);
  LimitMemory(memory_bytes);
  v1::ReadSceneRequest request;
  if (!request.ParseFromIstream(&std::cin)) return absl::InvalidArgumentError("unreadable request");
  const absl::StatusOr<SceneFile> file =
      SceneFile::Load(request.scene(), {request.overrides().begin(), request.overrides().end()},
                      [&](const fs::path& path) { return FindAmong(request, path); });
  v1::ReadSceneResult result;
  if (file.ok()) {
    *result.mutable_scene() = file->scene();
    result.mutable_assets()->insert(file->assets().begin(), file->assets().end());
  } else {
    result.set_error(std::string(file.status().message()));
  }
  if (result.SerializeToOstream(&std::cout) && std::cout.flush()) return absl::OkStatus();
  return absl::InternalError("cannot hand the scene back");
}

}  // namespace spindrift::client
