#pragma once

#include "gpu/simulation/world.h"

namespace spindrift {

// The substep loop, which the deformable and the rigid solver share so that each feels the other in
// every substep. It returns at once where neither has anything to move.
absl::Status RunSubsteps(World& world, const TimeStep& step);
// The same for each solver alone, in a step in which the two cannot touch.
absl::Status RunDeformableSubsteps(World& world, const TimeStep& step);
absl::Status RunBodySubsteps(World& world, const TimeStep& step);

}  // namespace spindrift
