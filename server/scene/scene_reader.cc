#include "server/scene/scene_reader.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "gpu/device/interrupt.h"
#include "proto/files/file.h"

namespace spindrift::server {
namespace {

// How often the wait for the reader checks whether the call has been cancelled.
constexpr absl::Duration kReaderPollInterval = absl::Milliseconds(2);

// Runs `spindrift read-scene` between two open files. Returns its exit code, or 128 plus the signal
// that killed it.
absl::StatusOr<int> RunSceneReader(int64_t memory_bytes, int input, int output) {
  std::error_code error;
  std::string program =
      std::filesystem::read_symlink("/proc/self/exe", error).replace_filename("spindrift");
  if (!std::filesystem::exists(program, error)) program = "spindrift";
  std::string command = "read-scene";
  std::string limit = std::to_string(memory_bytes);
  const std::array<char*, 4> argv = {program.data(), command.data(), limit.data(), nullptr};

  // When a farm signals the whole process group, the server decides how the reader ends.
  sigset_t mask;
  sigemptyset(&mask);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  for (const int stop_signal : {SIGHUP, SIGINT, SIGTERM}) sigaddset(&mask, stop_signal);
  posix_spawnattr_setsigmask(&attributes, &mask);
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_adddup2(&streams, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&streams, output, STDOUT_FILENO);
  pid_t pid = 0;
  const int failure = posix_spawnp(&pid, argv[0], &streams, &attributes, argv.data(), environ);
  posix_spawn_file_actions_destroy(&streams);
  posix_spawnattr_destroy(&attributes);
  if (failure != 0) return wire::FileError("start", program, failure);

  int status = 0;
  for (; waitpid(pid, &status, WNOHANG) == 0; absl::SleepFor(kReaderPollInterval)) {
    if (!IsInterrupted()) continue;
    kill(pid, SIGKILL);
    waitpid(pid, nullptr, 0);
    return absl::CancelledError(program + " was stopped");
  }
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace

absl::StatusOr<v1::Scene> ReadScene(const std::string& owner, const v1::ReadSceneRequest& request,
                                    AssetStore& assets, int64_t memory_bytes) {
  v1::ReadSceneRequest located = request;
  for (auto& [path, asset] : *located.mutable_files()) {
    ASSIGN_OR_RETURN(asset, assets.Find(asset));
  }
  // Unlike pipes, files in memory need no one at their other end while the reader runs.
  const wire::Descriptor input(memfd_create("scene-request", MFD_CLOEXEC));
  const wire::Descriptor output(memfd_create("scene-result", MFD_CLOEXEC));
  if (!input.is_open() || !output.is_open() || !located.SerializeToFileDescriptor(input.get()))
    return wire::FileError("start", "spindrift", errno);
  lseek(input.get(), 0, SEEK_SET);
  ASSIGN_OR_RETURN(const int code, RunSceneReader(memory_bytes, input.get(), output.get()));
  lseek(output.get(), 0, SEEK_SET);
  v1::ReadSceneResult result;
  if (code != 0 || !result.ParseFromFileDescriptor(output.get())) {
    return absl::InvalidArgumentError(
        absl::StrCat(request.scene(), ": the reader gave up on it or on a mesh, with exit code ",
                     code, "; a file may be damaged or too large"));
  }
  if (!result.error().empty()) return absl::InvalidArgumentError(result.error());
  for (const auto& [hash, bytes] : result.assets()) RETURN_IF_ERROR(assets.Put(owner, hash, bytes));
  return std::move(*result.mutable_scene());
}

}  // namespace spindrift::server
