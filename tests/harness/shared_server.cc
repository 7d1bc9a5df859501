#include "tests/harness/shared_server.h"

#include <unistd.h>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "tests/harness/http.h"

namespace spindrift::test {
namespace {

constexpr const char* kPuddle = R"(name: puddle
frames: 12
spacing: 0.04
objects:
  - {name: water, shape: {box: {min: [0, 0, 0], max: [0.2, 0.2, 0.2]}}, fluid: {}}
colliders:
  - {name: tank, shape: {box: {min: [0, 0, 0], max: [0.6, 1, 0.2]}}, container: true}
  - {name: ring, shape: {mesh: {file: ring.obj}}, transform: {translate: [0.45, 0.3, 0.1]}}
)";

}  // namespace

client::SceneFile Puddle(int frames, std::vector<std::string> overrides) {
  overrides.push_back(absl::StrCat("frames=", frames));
  return SceneFrom(kPuddle, overrides);
}

void Eventually(const std::string& what, const std::function<bool()>& holds) {
  for (const absl::Time end = absl::Now() + absl::Minutes(2); !holds(); usleep(2000)) {
    if (absl::Now() > end) throw std::runtime_error("it never came about: " + what);
  }
}

v1::SessionOptions Submitted() {
  v1::SessionOptions options;
  options.set_tenure(v1::SessionOptions::SUBMITTED);
  return options;
}

v1::SessionOptions Interactive() {
  v1::SessionOptions options;
  options.set_interactive(true);
  return options;
}

// Each server has its own loopback address, so that no other test takes its port between two
// starts.
SharedServer::SharedServer()
    : address(absl::StrCat("127.", 1 + (getpid() >> 16), ".", getpid() >> 8 & 255, ".",
                           getpid() & 255, ":0")) {
  folder.Write("puddle.yaml", kPuddle);
  folder.Write("ring.obj", Contents(kExamples / "ring.obj"));
}

void SharedServer::Start(const std::string& flags, const std::string& prefix) {
  flags_ = flags;
  prefix_ = prefix;
  server = std::make_unique<Process>(
      folder, absl::StrCat(prefix, "spindrift-server --listen ", address, " --http 127.0.0.1:0 ",
                           flags.find("--devices") == std::string::npos ? "--devices cpu " : "",
                           flags, " 2>>log"));
  address = server->AwaitLine("listening on ");
  http_port = std::stoi(server->AwaitLine("metrics at http://127.0.0.1:"));
}

int SharedServer::Stop(int signal) {
  server->Signal(signal);
  return server->Wait().code;
}

std::string SharedServer::OnSmallDisk(const std::string& size) const {
  const std::string prefix =
      "mkdir -p state; exec unshare -rm sh -c 'mount -t tmpfs -o size=" + size +
      " none state && exec \"$@\"' - ";
  return Shell(folder, prefix + "true").code == 0 ? prefix : "";
}

client::Client SharedServer::Connect(const std::string& token, double patience) const {
  return Must(client::Client::Connect(address, {.token = token, .patience = patience}));
}

std::string SharedServer::Command(const std::string& command) const {
  return absl::StrCat("export SPINDRIFT_SERVER=", address, "; ", command);
}

std::string SharedServer::Expect(const std::string& command, int code,
                                 const std::string& text) const {
  const Outcome outcome = Shell(folder, Command(command));
  EXPECT_EQ(outcome.code, code) << command << "\n" << outcome.output;
  EXPECT_THAT(outcome.output, testing::HasSubstr(text)) << command;
  return std::string(absl::StripTrailingAsciiWhitespace(outcome.output));
}

std::string SharedServer::Metrics() const {
  const HttpConnection connection(http_port);
  connection.Send("GET /metrics", "Host: localhost\r\n");
  return connection.ReadAll();
}

double SharedServer::Metric(const std::string& series) const {
  const std::string text = Metrics();
  const std::string start = "\nspindrift_" + series + " ";
  const size_t at = text.find(start);
  if (at == std::string::npos) throw std::runtime_error("there is no series " + series);
  return std::stod(text.substr(at + start.size()));
}

v1::Session AwaitState(const client::Client& client, const std::string& id,
                       v1::Session::State state) {
  v1::Session session;
  Eventually("the state " + v1::Session::State_Name(state), [&] {
    session = Must(client.Get(id));
    if (session.state() == v1::Session::FAILED && state != v1::Session::FAILED)
      throw std::runtime_error(session.error());
    return session.state() == state;
  });
  return session;
}

std::vector<uint64_t> HashesOf(const client::Client& client, const std::string& id) {
  std::map<int32_t, uint64_t> by_frame;
  ReadFrames(client, id,
             [&](const Particles& frame) { by_frame[frame.header.frame()] = frame.header.hash(); });
  std::vector<uint64_t> hashes;
  hashes.reserve(by_frame.size());
  for (const auto& [frame, hash] : by_frame) hashes.push_back(hash);
  return hashes;
}

}  // namespace spindrift::test
