// From cache files to others, without a server: what `spindrift convert` does.
#pragma once

#include "client/job/job.h"

namespace spindrift::client {

struct CacheSource {
  // A pattern, or one file.
  std::string path;
  // Each overrules what the files say.
  SpaceChoice space;
  std::optional<double> fps;
  // In metres.
  std::optional<double> radius;
};

// Uses the spec's `out_patterns`, `frames` and `cache`. Returns each frame's number and count.
absl::StatusOr<std::vector<v1::FrameHeader>> Convert(const CacheSource& source, const JobSpec& spec,
                                                     const JobHooks& hooks);

}  // namespace spindrift::client
