#include "client/rpc/private_server.h"

#include "client/rpc/call_watchdog.h"

namespace spindrift::client {
namespace {

// These limits are in tenths of a second. A start may include the GPU driver compiling every
// kernel. A server that is not frozen exits within five seconds.
constexpr int kMaxStartTicks = 6000;
constexpr int kMaxEndTicks = 70;

}  // namespace

PrivateServer::~PrivateServer() {
  if (!process_) return;
  // A suspended server is continued, so that it can remove its files.
  process_->Continue();
  process_->KillWhen([ticks = 0]() mutable { return ++ticks > kMaxEndTicks; });
}

absl::StatusOr<std::unique_ptr<PrivateServer>> PrivateServer::Start(
    std::vector<std::string> flags, int ranks, const std::function<bool()>& should_stop) {
  flags.insert(flags.begin(), {SiblingProgram("spindrift-server"), "--private"});
  if (ranks > 1) {
    // As with threads, the user may ask for more ranks than there are cores. The user may also be
    // root.
    flags.insert(flags.begin(), {"mpirun", "--oversubscribe", "--bind-to", "none",
                                 "--allow-run-as-root", "--quiet", "-n", std::to_string(ranks)});
    flags.emplace_back("--private-rank");
  }
  std::unique_ptr<PrivateServer> server(new PrivateServer);
  ASSIGN_OR_RETURN(server->process_, ChildProcess::Start(flags));
  ChildProcess& process = *server->process_;
  process.KillWhen([&process, should_stop, ticks = 0, stopped_ticks = 0]() mutable {
    stopped_ticks = process.IsSuspended() ? stopped_ticks + 1 : 0;
    return should_stop() || ++ticks > kMaxStartTicks ||
           stopped_ticks > CallWatchdog::kMaxSilentTicks;
  });
  const absl::StatusOr<std::string> output = process.ReadLine();
  if (!output.ok()) {
    return should_stop() ? absl::CancelledError("stopped before the first frame")
                         : absl::UnavailableError(flags[0] + " froze before it was ready");
  }
  const std::string& line = *output;
  if (constexpr std::string_view kReady = "listening on "; line.starts_with(kReady)) {
    server->address_ = line.substr(kReady.size());
    return server;
  }
  constexpr std::string_view kError = "error ";
  return absl::Status(server->process_->Wait() == 2 ? absl::StatusCode::kInvalidArgument
                                                    : absl::StatusCode::kInternal,
                      line.starts_with(kError) ? line.substr(kError.size())
                                               : flags[0] + " ended before it was ready");
}

}  // namespace spindrift::client
