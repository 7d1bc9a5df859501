// spindrift-server
#include <grpc/support/log.h>
#include <malloc.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

#include <CLI/CLI.hpp>
#include <absl/strings/str_join.h>
#include <absl/synchronization/mutex.h>
#include <google/protobuf/stubs/logging.h>

#include "proto/rpc/protocol.h"
#include "server/process/server.h"

namespace spindrift::server {
namespace {

int Refuse(const absl::Status& error, bool is_private) {
  // A private server's parent reads its one line of output, and words the error as its own.
  (is_private ? std::cout << "error " : std::cerr << "spindrift-server: ")
      << error.message() << std::endl;
  return absl::IsInvalidArgument(error) ? 2 : 1;
}

int Serve(const Settings& settings, bool is_private) {
  // Blocked before any thread starts, so that all inherit it. A private server leaves them blocked:
  // when a farm signals the whole job, its parent still needs it in order to save a checkpoint.
  sigset_t stop_signals;
  sigemptyset(&stop_signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&stop_signals, number);
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // A fixed threshold keeps the allocator from holding on to freed arrays.
  mallopt(M_MMAP_THRESHOLD, 1 << 21);
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  if (std::getenv("GRPC_VERBOSITY") == nullptr) gpr_set_log_function([](gpr_log_func_args*) {});
  google::protobuf::SetLogHandler(nullptr);

  const absl::StatusOr<std::unique_ptr<Server>> server = Server::Start(settings);
  if (!server.ok()) return Refuse(server.status(), is_private);
  for (const std::string& fault : (*server)->device_faults()) {
    std::cerr << "spindrift-server: " << fault << '\n';
  }
  std::cout << "listening on " << (*server)->address() << std::endl;
  if (is_private) {
    // The parent holds the other end of standard input, which closes however the parent ends.
    for (char byte = 0; read(STDIN_FILENO, &byte, 1) > 0;) {
    }
    // A step or a scene still in hand must not keep it alive for long.
    alarm(5);
    return 0;
  }
  if (!(*server)->http_address().empty()) {
    std::cout << "viewer at http://" << (*server)->http_address() << "/\n";
    std::cout << "metrics at http://" << (*server)->http_address() << "/metrics\n";
  }
  std::cout << "devices: " << absl::StrJoin((*server)->devices(), ", ") << std::endl;
  int number = 0;
  sigwait(&stop_signals, &number);
  return 0;
}

int Main(int argc, char** argv) {
  Settings settings;
  std::string memory;
  bool is_private = false;
  CLI::App app("Simulates particle scenes for Spindrift's clients.", "spindrift-server");
  app.set_version_flag("--version", wire::kRelease);
  app.add_option("--listen", settings.listen, "Where to serve gRPC: HOST:PORT or unix:PATH")
      ->capture_default_str();
  const CLI::Option* http =
      app.add_option("--http", settings.http,
                     "Where to serve the viewer, metrics and probes; '' for nowhere")
          ->capture_default_str();
  app.add_option("--http-name", settings.http_names, "Further names that browsers may reach it by")
      ->delimiter(',');
  app.add_option("--state-dir", settings.state_dir, "Where to keep assets and frames");
  app.add_option("--devices", settings.devices, "Any of auto, cpu, cuda:N, strict and strict:N")
      ->delimiter(',');
  app.add_option("--threads", settings.threads, "Threads of the cpu device")
      ->check(CLI::Range(1, 1024));
  app.add_option("--memory", memory, "Memory for sessions, such as 8GiB");
  app.add_flag("--insecure", settings.insecure, "Allow addresses that other machines can reach");
  app.add_flag("--private", is_private, "Serve one client until standard input closes")->group("");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (is_private) settings.listen = "";
  if (is_private && http->count() == 0) settings.http = "";
  if (!memory.empty()) {
    const absl::StatusOr<int64_t> bytes = ParseBytes(memory);
    if (!bytes.ok()) return Refuse(bytes.status(), is_private);
    settings.memory_bytes = *bytes;
  }
  return Serve(settings, is_private);
}

}  // namespace
}  // namespace spindrift::server

int main(int argc, char** argv) {
  try {
    return spindrift::server::Main(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "spindrift-server: " << error.what() << '\n';
    return 1;
  }
}
