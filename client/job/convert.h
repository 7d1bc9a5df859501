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
  // Takes the files as one sequence, whichever simulations they say that they are of.
  bool joins = false;
};

// Puts a surface in the place of the particles.
struct Meshing {
  // From SurfaceOptions::Describe.
  std::string options;
  // Of a shot's objects, those that get one.
  absl::FunctionRef<absl::StatusOr<std::vector<Shot::Object>>(const Shot&)> choose;
  // One for those objects together, or for all the points where there are none.
  absl::FunctionRef<absl::StatusOr<Cloud>(const CacheFile&, std::span<const Shot::Object>)> make;
};

// Uses the spec's `out_patterns`, `frames` and `cache`. Returns each frame's number and count.
absl::StatusOr<std::vector<v1::FrameHeader>> Convert(const CacheSource& source, const JobSpec& spec,
                                                     const JobHooks& hooks,
                                                     const Meshing* meshing = nullptr);

}  // namespace spindrift::client
