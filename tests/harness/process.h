// Runs the real programs.
#pragma once

#include <sys/types.h>

#include <string>

#include "tests/harness/scratch.h"

namespace spindrift::test {

struct Outcome {
  // 128 plus the signal, if one killed the process.
  int code;
  // Standard output and standard error together.
  std::string output;
};

// A shell command, in a process group of its own, with the built programs first on PATH, or those
// in $SPINDRIFT_TESTED_BIN if that is set. It runs in `folder`, whose subfolder `tmp` is its
// TMPDIR.
class Process {
 public:
  Process(const Scratch& folder, const std::string& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  // Reads until a whole line holds `text`, and returns what follows it on that line.
  std::string AwaitLine(const std::string& text);
  pid_t id() const { return id_; }
  void Signal(int number) const;
  void SignalGroup(int number) const;
  // Returns only once every process that it started has ended too.
  Outcome Wait();

 private:
  bool ReadMore();

  pid_t id_;
  int pipe_;
  std::string output_;
};

// The processor time that a process has used so far.
double CpuSecondsOf(pid_t id);
// These poll. The first returns once the process has used `seconds` more of processor time, and the
// second once it is nearly idle.
void AwaitWork(pid_t id, double seconds);
void AwaitIdle(pid_t id);

inline Outcome Shell(const Scratch& folder, const std::string& command) {
  return Process(folder, command).Wait();
}

// A spindrift-server on free loopback ports.
struct ServerProcess {
  explicit ServerProcess(const std::string& flags = "")
      : process(folder, "exec spindrift-server --listen 127.0.0.1:0 --http 127.0.0.1:0 " + flags),
        address(process.AwaitLine("listening on ")),
        http_port(std::stoi(process.AwaitLine("metrics at http://127.0.0.1:"))) {}

  // Returns the whole response.
  std::string HttpGet(const std::string& path) const;

  Scratch folder;
  Process process;
  std::string address;
  int http_port;
};

}  // namespace spindrift::test
