#include "client/cli/commands.h"

namespace spindrift::client {

absl::Status RunCommand(const JobSpec& spec, ProgressDisplay::Style style) {
  Console console(style);
  ASSIGN_OR_RETURN(const std::vector<v1::FrameHeader> frames, RunJob(spec, console.hooks()));
  console.Finish();
  console.Summarise(frames, spec.patterns());
  return absl::OkStatus();
}

}  // namespace spindrift::client
