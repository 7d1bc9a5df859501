// The subcommands of `spindrift`. Each prints its own results and leaves errors to its caller.
#pragma once

#include "client/cli/console.h"
#include "client/job/convert.h"
#include "client/job/submission.h"
#include "client/scale/study.h"

namespace spindrift::client {

absl::Status RunCommand(const JobSpec& spec, ProgressDisplay::Style style);
// Uses the spec's scene, server and options.
absl::Status CheckCommand(const JobSpec& spec);
// Uses the same fields, but `scene_path` names a capture.
absl::Status ReplayCommand(const JobSpec& spec);
// Uses the spec's scene, server and options, and writes the reports into `folder`.
absl::Status ScaleCommand(const JobSpec& spec, const StudyPlan& plan, const std::string& folder);
// With `makes_surfaces`, this is `spindrift mesh`.
absl::Status ConvertCommand(const CacheSource& source, const JobSpec& spec, bool makes_surfaces,
                            ProgressDisplay::Style style);
absl::Status SelftestCommand(ServerChoice server);
absl::Status ExportCommand(const ServerChoice& server, const std::string& session,
                           const std::string& folder);
// Serves the server's ReadScene, which runs the file readers in a separate process. It reads a
// request from standard input, with a real path in place of each asset, and writes a
// v1::ReadSceneResult to standard output.
absl::Status ReadSceneCommand(int64_t memory_bytes);

struct SessionFlags {
  // Each id names a session or a wedge.
  std::vector<std::string> ids;
  bool as_json = false;
  // `fork` also uses this, for its frame and its request id.
  Submission submission;
  bool is_paused = false;
  bool no_wait = false;
};

absl::Status SubmitCommand(const JobSpec& spec, const SessionFlags& flags);
absl::Status ListCommand(const JobSpec& spec, const SessionFlags& flags);
absl::Status FetchCommand(const JobSpec& spec, const SessionFlags& flags,
                          ProgressDisplay::Style style);
absl::Status PauseCommand(const JobSpec& spec, const SessionFlags& flags);
absl::Status ResumeCommand(const JobSpec& spec, const SessionFlags& flags);
absl::Status ForkCommand(const JobSpec& spec, const SessionFlags& flags);
absl::Status RemoveCommand(const JobSpec& spec, const SessionFlags& flags);

}  // namespace spindrift::client
