#include "client/cli/commands.h"
#include "client/job/mesh_caches.h"

namespace spindrift::client {

absl::Status ConvertCommand(const CacheSource& source, const JobSpec& spec, bool makes_surfaces,
                            ProgressDisplay::Style style) {
  Console console(style);
  ASSIGN_OR_RETURN(const std::vector<v1::FrameHeader> frames,
                   makes_surfaces ? MeshCaches(source, spec, console.hooks())
                                  : Convert(source, spec, console.hooks()));
  console.Finish();
  console.Summarise(frames, spec.out_patterns);
  return absl::OkStatus();
}

}  // namespace spindrift::client
