#include "client/process/child_process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace spindrift::client {
namespace {

constexpr int kTickMilliseconds = 100;

struct Pipe {
  wire::Descriptor read, write;
};

absl::StatusOr<Pipe> MakePipe(const std::string& program) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return wire::FileError("start", program, errno);
  return Pipe{wire::Descriptor(ends[0]), wire::Descriptor(ends[1])};
}

absl::StatusOr<pid_t> Spawn(std::vector<std::string> argv, int input, int output, int errors) {
  std::vector<char*> arguments;
  arguments.reserve(argv.size() + 1);
  for (std::string& word : argv) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  if (errors != STDERR_FILENO) posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
  sigset_t blocked;
  sigemptyset(&blocked);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&blocked, number);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  pid_t process = -1;
  const int error =
      posix_spawnp(&process, arguments[0], &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return wire::FileError("start", argv[0], error);
  return process;
}

}  // namespace

std::string SiblingProgram(const std::string& name) {
  std::error_code error;
  const auto sibling = std::filesystem::read_symlink("/proc/self/exe", error).parent_path() / name;
  return std::filesystem::exists(sibling, error) ? sibling.string() : name;
}

absl::StatusOr<std::unique_ptr<ChildProcess>> ChildProcess::Start(std::vector<std::string> argv,
                                                                  Errors errors) {
  std::unique_ptr<ChildProcess> child(new ChildProcess);
  child->program_ = argv[0];
  ASSIGN_OR_RETURN(Pipe input, MakePipe(argv[0]));
  ASSIGN_OR_RETURN(Pipe output, MakePipe(argv[0]));
  ASSIGN_OR_RETURN(child->id_,
                   Spawn(std::move(argv), input.read.get(), output.write.get(),
                         errors == Errors::kInOutput ? output.write.get() : STDERR_FILENO));
  child->input_ = std::move(input.write);
  child->output_ = std::move(output.read);
  return child;
}

bool ChildProcess::IsSuspended() const {
  siginfo_t info = {};
  return waitid(P_PID, id_, &info, WSTOPPED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0;
}

void ChildProcess::Continue() const {
  if (id_ > 0 && IsSuspended()) kill(id_, SIGCONT);
}

absl::Status ChildProcess::Write(std::string_view bytes) {
  return wire::WriteAll(input_, program_, bytes);
}

absl::StatusOr<bool> ChildProcess::ReadPiece(size_t max_bytes, std::string& text) {
  for (pollfd ready = {output_.get(), POLLIN, 0}; poll(&ready, 1, kTickMilliseconds) <= 0;) {
    if (!should_stop_()) continue;
    kill(id_, SIGKILL);
    return absl::CancelledError(program_ + " was stopped");
  }
  std::array<char, 1 << 16> piece;
  const ssize_t count = read(output_.get(), piece.data(), std::min(max_bytes, piece.size()));
  if (count < 0) return wire::FileError("read", program_, errno);
  text.append(piece.data(), count);
  return count > 0;
}

absl::StatusOr<std::string> ChildProcess::ReadLine() {
  std::string line;
  for (bool more = true; more && !line.ends_with('\n');) {
    ASSIGN_OR_RETURN(more, ReadPiece(1, line));
  }
  if (line.ends_with('\n')) line.pop_back();
  return line;
}

absl::StatusOr<std::string> ChildProcess::ReadRest(size_t max_bytes) {
  input_ = wire::Descriptor();
  std::string text;
  for (bool more = true; more && text.size() < max_bytes;) {
    ASSIGN_OR_RETURN(more, ReadPiece(max_bytes - text.size(), text));
  }
  return text;
}

int ChildProcess::Wait() {
  input_ = wire::Descriptor();
  output_ = wire::Descriptor();
  int status = 0;
  for (int waits = 1; id_ > 0 && waitpid(id_, &status, WNOHANG) == 0; ++waits) {
    poll(nullptr, 0, 1);
    if (waits % kTickMilliseconds == 0 && should_stop_()) kill(id_, SIGKILL);
  }
  id_ = -1;
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace spindrift::client
