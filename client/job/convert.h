// Converts cache files to other formats without a server, for `spindrift convert`.
#pragma once

#include "client/job/job.h"

namespace spindrift::client {

struct CacheSource {
  // A pattern, or one file.
  std::string path;
  // Each of the next three overrides what the files say.
  SpaceChoice space;
  std::optional<double> fps;
  // In metres.
  std::optional<double> radius;
  // Treats the files as one sequence, even if their origins name different simulations.
  bool joins = false;
};

// Replaces the particles with their surface.
struct Meshing {
  // The result of SurfaceOptions::Describe.
  std::string options;
  // Returns those of a shot's objects that get a surface.
  absl::FunctionRef<absl::StatusOr<std::vector<Shot::Object>>(const Shot&)> choose;
  // Returns one surface around the given objects, or around all the points if none are given.
  absl::FunctionRef<absl::StatusOr<PointCloud>(int32_t frame, const CacheFile&,
                                               std::span<const Shot::Object>)>
      make;
};

// Uses the spec's `out_patterns`, `frames` and `cache`. Returns each frame's number and particle
// count.
absl::StatusOr<std::vector<v1::FrameHeader>> Convert(const CacheSource& source, const JobSpec& spec,
                                                     const JobHooks& hooks,
                                                     const Meshing* meshing = nullptr);

}  // namespace spindrift::client
