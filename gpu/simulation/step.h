#pragma once

#include "gpu/simulation/world.h"

namespace spindrift {

// Advances the world by one step. The first rank appends the step's contact events to `events`.
absl::Status Step(World& world, const TimeStep& step, std::vector<ContactEvent>& events);

}  // namespace spindrift
