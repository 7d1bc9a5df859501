#pragma once

#include "gpu/simulation/step_size.h"

namespace spindrift {

// Advances the world by one step. The first rank appends the step's contact events to `events`.
absl::Status Step(World& world, const StepPlan& plan, std::vector<ContactEvent>& events);

}  // namespace spindrift
