// A shared server that a test can kill and start again at the same address.
#pragma once

#include <functional>
#include <memory>

#include <gmock/gmock.h>

#include "tests/harness/process.h"
#include "tests/harness/simulate.h"

namespace spindrift::test {

// 125 particles of water, and a ring whose mesh is an asset. A frame takes a few milliseconds.
client::SceneFile Puddle(int frames, std::vector<std::string> overrides = {});

// Polls, and fails the test after two minutes.
void Eventually(const std::string& what, const std::function<bool()>& holds);

v1::SessionOptions Submitted();
v1::SessionOptions Interactive();

class SharedServer {
 public:
  // The folder starts with the puddle as puddle.yaml, with 12 frames. No server runs yet.
  SharedServer();

  // `prefix` is shell text that goes before the program. It and `flags` are kept for later starts.
  void Start(const std::string& flags, const std::string& prefix = "exec ");
  // Returns the exit code.
  int Stop(int signal);
  void StartAgain() { Start(flags_, prefix_); }
  // Returns a prefix that mounts a file system of that size on the folder `state`, or an empty
  // string if that is not possible.
  std::string OnSmallDisk(const std::string& size) const;

  client::Client Connect(const std::string& token = "", double patience = 0) const;
  // Wraps a shell command so that SPINDRIFT_SERVER names this server.
  std::string Command(const std::string& command) const;
  // Runs a command that must exit with `code` and print `text`. Returns its output, without the
  // final newline.
  std::string Expect(const std::string& command, int code = 0, const std::string& text = "") const;

  std::string Metrics() const;
  // `series` has the form sessions_in_state{state="queued"}.
  double Metric(const std::string& series) const;
  std::string Log() const { return Contents(folder / "log"); }

  Scratch folder;
  std::unique_ptr<Process> server;
  std::string address;
  int http_port = 0;

 private:
  std::string flags_, prefix_;
};

v1::Session AwaitState(const client::Client& client, const std::string& id,
                       v1::Session::State state);
std::vector<uint64_t> HashesOf(const client::Client& client, const std::string& id);

}  // namespace spindrift::test
