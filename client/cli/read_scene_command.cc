#include <sys/resource.h>
#include <unistd.h>

#include <fstream>
#include <iostream>

#include "client/cli/commands.h"
#include "client/scene/uploaded_files.h"

namespace spindrift::client {
namespace {

namespace fs = std::filesystem;

constexpr unsigned kMaxSeconds = 120;
// The reader may use as much memory as the server, clamped to this range.
constexpr int64_t kMinMemoryBytes = 256 << 20;
constexpr int64_t kMaxMemoryBytes = int64_t{16} << 30;

// The limit is added to what is already mapped, because a sanitizer reserves terabytes before
// main().
void LimitMemory(int64_t bytes) {
  rlim_t mapped_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages;
  const rlim_t max_bytes = mapped_pages * static_cast<rlim_t>(getpagesize()) +
                           std::clamp(bytes, kMinMemoryBytes, kMaxMemoryBytes);
  const rlimit limit = {max_bytes, max_bytes};
  setrlimit(RLIMIT_DATA, &limit);
}

}  // namespace

absl::Status ReadSceneCommand(int64_t memory_bytes) {
  // The server is waiting for this process, so no input may keep it running for ever.
  alarm(kMaxSeconds);
  LimitMemory(memory_bytes);
  v1::ReadSceneRequest request;
  if (!request.ParseFromIstream(&std::cin)) return absl::InvalidArgumentError("unreadable request");
  UploadedFiles uploads(request);
  const absl::StatusOr<SceneFile> file =
      SceneFile::Load(request.scene(), {request.overrides().begin(), request.overrides().end()},
                      [&](const fs::path& path) { return uploads.Find(path); });
  v1::ReadSceneResult result;
  if (!uploads.needed().empty()) {
    result.mutable_scene()->mutable_needed_files()->Assign(uploads.needed().begin(),
                                                           uploads.needed().end());
  } else if (file.ok()) {
    *result.mutable_scene() = file->scene();
    result.mutable_assets()->insert(file->assets().begin(), file->assets().end());
  } else {
    result.set_error(std::string(file.status().message()));
  }
  if (result.SerializeToOstream(&std::cout) && std::cout.flush()) return absl::OkStatus();
  return absl::InternalError("cannot hand the scene back");
}

}  // namespace spindrift::client
