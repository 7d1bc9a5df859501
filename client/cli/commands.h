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
// The same, with a capture in place of the scene.
absl::Status ReplayCommand(const JobSpec& spec);
// The same, with a scene. The reports go into `folder`.
absl::Status ScaleCommand(const JobSpec& spec, const StudyPlan& plan, const std::string& folder);
// It is `spindrift mesh` where it makes surfaces.
absl::Status ConvertCommand(const CacheSource& source, const JobSpec& spec, bool makes_surfaces,
                            ProgressDisplay::Style style);
absl::Status SelftestCommand(ServerChoice server);
absl::Status ExportCommand(const ServerChoice& server, const std::string& session,
                           const std::string& folder);
// For the server's ReadScene, which runs the file readers apart from itself. Takes a request on
// standard input, with a real path in place of each asset, and gives a v1::ReadSceneResult on
// standard output.
absl::Status ReadSceneCommand(int64_t memory_bytes);

struct SessionFlags {
  // Of sessions or of wedges.
  std::vector<std::string> ids;
  bool as_json = false;
  // A fork has a frame and a request id too.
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
