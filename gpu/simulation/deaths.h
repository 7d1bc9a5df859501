// How particles die. A kernel only marks a particle as dead and tallies it; RemoveDead does the
// rest.
#pragma once

#include "gpu/simulation/world.h"

namespace spindrift {

// Ages the sorted particles and the rigid bodies, and marks those that reach their lifetime.
void AgeParticles(World& world, const TimeStep& step);

// Waits for the effects' kernels, and fails if one of them found a fault. Dead sorted particles are
// then compacted at once, dead plain particles once they are worth a pass, and dead rigid bodies
// when those are next laid out.
absl::Status RemoveDead(World& world);

}  // namespace spindrift
