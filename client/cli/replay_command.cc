#include <iostream>

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "client/cli/commands.h"
#include "client/job/capture_file.h"

namespace spindrift::client {

absl::Status ReplayCommand(const JobSpec& spec) {
  ASSIGN_OR_RETURN(const Connection connection, Connection::Open(spec.server));
  ASSIGN_OR_RETURN(const Replay replay,
                   Replay::Run(connection.client, spec.scene_path, spec.options));
  const v1::CaptureHeader& header = replay.header;
  std::cout << absl::StrFormat("Release %s failed on %s: %s\n", header.release(),
                               absl::StrJoin(header.devices(), ", "), header.error());
  const std::string here = absl::StrFormat("From frame %d, release %s", replay.first_frame,
                                           connection.client.info().release());
  if (replay.error.empty()) {
    std::cout << absl::StrFormat(
        "%s makes frame %d without a fault. The cause was that machine or that release, not the "
        "scene.\n",
        here, header.frame());
    return absl::OkStatus();
  }
  std::cout << here
            << (replay.error == header.error() ? " fails in the same way.\n"
                                               : " fails in another way.\n");
  if (!replay.finding.empty()) std::cout << replay.finding << '\n';
  std::cout.flush();
  return absl::AbortedError(replay.error);
}

}  // namespace spindrift::client
