// What happens at the two ends of a frame, outside its steps.
#pragma once

#include "gpu/simulation/world.h"

namespace spindrift {

// Applies what an edit does to the particles as they leave the frame `frame_index`: it adds some,
// or moves them out of a reshaped collider. `now` has no length.
absl::Status ApplyFrameEdits(World& world, int64_t frame_index, const TimeStep& now);

// Eases apart the liquid that was seeded crowded, as it is where the lattice meets a curved wall or
// another object. Call it before the first step.
absl::Status RelaxSeeds(World& world, double time);

// Brings the particles and the host's part of the state to what the frame is to show.
absl::Status FinishFrame(World& world, double time);

}  // namespace spindrift
