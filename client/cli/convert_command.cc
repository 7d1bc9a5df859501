#include "client/cli/commands.h"

namespace spindrift::client {

absl::Status ConvertCommand(const CacheSource& source, const JobSpec& spec,
                            ProgressDisplay::Style style) {
  Console console(style);
  ASSIGN_OR_RETURN(const std::vector<v1::FrameHeader> frames,
                   Convert(source, spec, console.hooks()));
  console.Finish();
  console.Summarise(frames, spec.out_patterns);
  return absl::OkStatus();
}

}  // namespace spindrift::client
