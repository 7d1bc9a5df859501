// What happens at the two ends of a frame, outside its steps.
#pragma once

#include "gpu/simulation/world.h"

namespace spindrift {

// Applies the edits that change the particles at the frame `frame_index`. They add particles, or
// move particles out of a reshaped collider. `now` is a step of zero length.
absl::Status ApplyFrameEdits(World& world, int64_t frame_index, const TimeStep& now);

// Pushes apart the liquid that was seeded too densely, as happens where the lattice meets a curved
// wall or another object. Call it before the first step.
absl::Status RelaxSeeds(World& world, double time);

// Makes the particles and the host's part of the state ready for a snapshot of the frame.
absl::Status FinishFrame(World& world, double time);

// Computes the output attributes that no step needs. It fails if a FLIP liquid is being crushed.
absl::Status MeasureOutputs(World& world, double time);

}  // namespace spindrift
