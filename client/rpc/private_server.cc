#include "client/rpc/private_server.h"

namespace spindrift::client {

absl::StatusOr<std::unique_ptr<PrivateServer>> PrivateServer::Start(std::vector<std::string> flags,
                                                                    int ranks) {
  flags.insert(flags.begin(), {wire::SiblingProgram("spindrift-server"), "--private"});
  if (ranks > 1) {
    // As with threads, the user may ask for more than the machine has, and may be any user.
    flags.insert(flags.begin(), {"mpirun", "--oversubscribe", "--bind-to", "none",
                                 "--allow-run-as-root", "--quiet", "-n", std::to_string(ranks)});
    flags.emplace_back("--private-rank");
  }
  std::unique_ptr<PrivateServer> server(new PrivateServer);
  ASSIGN_OR_RETURN(server->process_, wire::ChildProcess::Start(flags));
  ASSIGN_OR_RETURN(const std::string line, server->process_->ReadLine());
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
