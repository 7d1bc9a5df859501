#include "client/rpc/private_server.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace spindrift::client {
namespace {

constexpr const char* kProgram = "spindrift-server";

std::string FindProgram() {
  std::error_code error;
  const auto sibling =
      std::filesystem::read_symlink("/proc/self/exe", error).parent_path() / kProgram;
  return std::filesystem::exists(sibling, error) ? sibling.string() : kProgram;
}

struct Pipe {
  wire::Descriptor read, write;
};

absl::StatusOr<Pipe> MakePipe() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return wire::FileError("start", kProgram, errno);
  return Pipe{wire::Descriptor(ends[0]), wire::Descriptor(ends[1])};
}

absl::StatusOr<pid_t> Spawn(std::vector<std::string> words, int input, int output) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  // It shares this process's group, so it must be deaf to the group's signals from its first
  // moment.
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
  if (error != 0) return wire::FileError("start", words[0], error);
  return process;
}

}  // namespace

absl::StatusOr<std::unique_ptr<PrivateServer>> PrivateServer::Start(
    std::vector<std::string> flags) {
  flags.insert(flags.begin(), {FindProgram(), "--private"});
  std::unique_ptr<PrivateServer> server(new PrivateServer);
  ASSIGN_OR_RETURN(Pipe input, MakePipe());
  ASSIGN_OR_RETURN(Pipe output, MakePipe());
  ASSIGN_OR_RETURN(server->process_, Spawn(flags, input.read.get(), output.write.get()));
  server->lifeline_ = std::move(input.write);
  output.write = wire::Descriptor();

  std::string line;
  for (size_t length = 0; length == line.size() && !line.ends_with('\n'); ++length) {
    RETURN_IF_ERROR(wire::ReadSome(output.read, kProgram, 1, line));
  }
  if (line.ends_with('\n')) line.pop_back();
  if (constexpr std::string_view kReady = "listening on "; line.starts_with(kReady)) {
    server->address_ = line.substr(kReady.size());
    return server;
  }
  const int ending = server->Stop();
  constexpr std::string_view kError = "error ";
  return absl::Status(WIFEXITED(ending) && WEXITSTATUS(ending) == 2
                          ? absl::StatusCode::kInvalidArgument
                          : absl::StatusCode::kInternal,
                      line.starts_with(kError) ? line.substr(kError.size())
                                               : flags[0] + " ended before it was ready");
}

PrivateServer::~PrivateServer() { Stop(); }

int PrivateServer::Stop() {
  lifeline_ = wire::Descriptor();
  int ending = 0;
  while (process_ > 0 && waitpid(process_, &ending, 0) < 0 && errno == EINTR) {
  }
  process_ = -1;
  return ending;
}

}  // namespace spindrift::client
