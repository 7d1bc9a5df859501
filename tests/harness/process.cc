#include "tests/harness/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <utility>

namespace spindrift::test {

double CpuSecondsOf(pid_t id) {
  clockid_t clock = 0;
  timespec time = {};
  if (clock_getcpuclockid(id, &clock) != 0 || clock_gettime(clock, &time) != 0)
    throw std::runtime_error("the process has ended");
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

void AwaitWork(pid_t id, double seconds) {
  const double end = CpuSecondsOf(id) + seconds;
  for (int polls = 0; CpuSecondsOf(id) < end; usleep(10'000)) {
    if (++polls > 6000) throw std::runtime_error("the process does no work");
  }
}

void AwaitIdle(pid_t id) {
  for (double before = -1; CpuSecondsOf(id) > before + 0.02; usleep(300'000))
    before = CpuSecondsOf(id);
}

Process::Process(const Scratch& folder, const std::string& command) {
  fs::create_directories(folder / "tmp");
  std::string script =
      "cd '" + folder.path().string() +
      "'; export TMPDIR=$PWD/tmp PATH=${SPINDRIFT_TESTED_BIN:+$SPINDRIFT_TESTED_BIN:}'" +
      fs::read_symlink("/proc/self/exe").parent_path().string() + "':$PATH; " + command;
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw std::runtime_error("cannot make a pipe");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  char shell[] = "bash";
  char flag[] = "-c";
  char* arguments[] = {shell, flag, script.data(), nullptr};
  const int error = posix_spawnp(&id_, shell, &actions, &attributes, arguments, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  pipe_ = ends[0];
  if (error != 0) throw std::runtime_error("cannot start bash");
}

Process::~Process() {
  if (id_ > 0) {
    SignalGroup(SIGKILL);
    waitpid(id_, nullptr, 0);
  }
  close(pipe_);
}

bool Process::ReadMore() {
  char bytes[4096];
  const ssize_t count = read(pipe_, bytes, sizeof bytes);
  if (count > 0) output_.append(bytes, count);
  return count > 0;
}

std::string Process::AwaitLine(const std::string& text) {
  do {
    const size_t start = output_.find(text);
    const size_t end = output_.find('\n', start);
    if (end != std::string::npos) return output_.substr(start, end - start).substr(text.size());
  } while (ReadMore());
  throw std::runtime_error("no line has \"" + text + "\" in:\n" + output_);
}

void Process::Signal(int number) const { kill(id_, number); }

void Process::SignalGroup(int number) const { kill(-id_, number); }

Outcome Process::Wait() {
  // The process's children inherit the pipe, so it closes when the last of them ends.
  while (ReadMore()) {
  }
  int ending = 0;
  waitpid(std::exchange(id_, 0), &ending, 0);
  return {WIFEXITED(ending) ? WEXITSTATUS(ending) : 128 + WTERMSIG(ending), output_};
}

std::string ServerProcess::HttpGet(const std::string& path) const {
  return Shell(folder, "exec 3<>/dev/tcp/127.0.0.1/" + std::to_string(http_port) +
                           "; printf 'GET " + path + " HTTP/1.0\\r\\n\\r\\n' >&3; cat <&3")
      .output;
}

}  // namespace spindrift::test
