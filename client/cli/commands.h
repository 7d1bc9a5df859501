// The subcommands of `spindrift`. Each prints its own results and leaves errors to its caller.
#pragma once

#include "client/cli/progress_display.h"
#include "client/job/job.h"

namespace spindrift::client {

// Once a signal has asked RunCommand to stop, that signal's number; else zero.
int StopSignal();

absl::Status RunCommand(const JobSpec& spec, ProgressDisplay::Style style);
// Uses the spec's scene, server and options.
absl::Status CheckCommand(const JobSpec& spec);
absl::Status SelftestCommand(ServerChoice server);
absl::Status ExportCommand(const ServerChoice& server, const std::string& session,
                           const std::string& folder);
// For the server's ReadScene, which runs the file readers apart from itself. Takes a request on
// standard input, with a real path in place of each asset, and gives a v1::ReadSceneResult on
// standard output.
absl::Status ReadSceneCommand();

}  // namespace spindrift::client
