// The entry point of spindrift-server.
#include <grpc/support/log.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sysexits.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/synchronization/mutex.h>
#include <google/protobuf/stubs/logging.h>

#include "proto/rpc/status.h"
#include "server/config/flags.h"
#include "server/process/server.h"
#include "server/ranks/follower.h"
#include "server/telemetry/crash_marker.h"
#include "status_macros.h"

namespace spindrift::server {
namespace {

void SetUpProcess() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // A fixed threshold keeps the allocator from holding on to freed arrays.
  constexpr int kMmapThresholdBytes = 2 << 20;
  mallopt(M_MMAP_THRESHOLD, kMmapThresholdBytes);
  // Each chunk of a frame then reuses the last one's pages. The kernel would zero new ones.
  constexpr int kTrimThresholdBytes = 12 << 20;
  mallopt(M_TRIM_THRESHOLD, kTrimThresholdBytes);
  // Enough for the connections and for every session's files.
  constexpr rlim_t kWantedOpenFiles = 65536;
  if (rlimit files = {}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, kWantedOpenFiles));
    setrlimit(RLIMIT_NOFILE, &files);
  }
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  if (std::getenv("GRPC_VERBOSITY") == nullptr) gpr_set_log_function([](gpr_log_func_args*) {});
  google::protobuf::SetLogHandler(nullptr);
}

int ReportStartupError(const absl::Status& cause, bool is_private) {
  // A private server's parent reads its single line of output, and reports the error as its own.
  (is_private ? std::cout << "error " : std::cerr << "spindrift-server: ")
      << cause.message() << std::endl;
  return absl::IsInvalidArgument(cause) ? 2 : 1;
}

// Returns the exit code.
int AwaitEnd(Server& server, const sigset_t& signals, const Settings& settings) {
  constexpr timespec kTick = {.tv_nsec = 50'000'000};
  while (!server.MustRestart()) {
    const int number = sigtimedwait(&signals, nullptr, &kTick);
    if (number < 0) continue;
    if (number != SIGHUP || settings.tokens_file.empty()) return 0;
    server.ReloadTokens();
  }
  return EX_TEMPFAIL;
}

int Serve(const Settings& settings) {
  const bool is_private = settings.is_private;
  // The signals are blocked before any thread starts, so that all threads inherit the mask. A
  // private server never waits for them: when a farm signals the whole job, its parent still needs
  // it in order to save a checkpoint. The same goes for every rank but the first.
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  SetUpProcess();

  absl::StatusOr<std::unique_ptr<Cluster>> joined = nullptr;
  if (settings.joins_ranks && Cluster::IsLaunched()) joined = Cluster::Join(settings.timeouts.rank);
  if (!joined.ok()) return ReportStartupError(joined.status(), is_private);
  Cluster* cluster = joined->get();
  if (cluster != nullptr && cluster->topology().rank > 0) {
    const absl::Status followed = Follow(*cluster, settings);
    if (followed.ok()) return 0;
    _exit(ReportStartupError(
        wire::Prefixed(absl::StrCat("on rank ", cluster->topology().rank, ", "), followed),
        is_private));
  }

  // A server that has been suspended must wake up to notice that its parent has gone.
  if (is_private) prctl(PR_SET_PDEATHSIG, SIGCONT);
  if (!settings.state_dir.empty()) CrashMarker::CatchFatalSignals();
  const absl::StatusOr<std::unique_ptr<Server>> started = Server::Start(settings, cluster);
  if (!started.ok()) return ReportStartupError(started.status(), is_private);
  Server& server = **started;
  std::cout << "listening on " + server.address() + "\n" << std::flush;
  int code = 0;
  if (is_private) {
    // The parent holds the other end of standard input, which closes however the parent ends.
    for (char byte = 0; read(STDIN_FILENO, &byte, 1) > 0;) {
    }
    // A step or a compilation that is still running must not keep the process alive for long.
    constexpr unsigned kExitSeconds = 5;
    alarm(kExitSeconds);
  } else {
    if (const std::string& url = server.http_url(); !url.empty())
      std::cout << "viewer at " + url + "\nmetrics at " + url + "metrics\n";
    std::cout << "devices: " + absl::StrJoin(server.devices(), ", ") + "\n";
    if (cluster != nullptr) std::cout << absl::StrCat("ranks: ", cluster->topology().ranks, "\n");
    std::cout.flush();
    code = AwaitEnd(server, signals, settings);
  }
  if (!server.Stop()) _exit(code);
  return code;
}

}  // namespace
}  // namespace spindrift::server

int main(int argc, char** argv) {
  try {
    spindrift::server::Settings settings;
    if (const auto code = ParseFlags(argc, argv, settings)) return *code;
    return spindrift::server::Serve(settings);
  } catch (const std::exception& error) {
    std::cerr << "spindrift-server: " << error.what() << '\n';
    return 1;
  }
}
