// Lets rigid bodies that are far from a liquid take short steps without it.
#pragma once

#include "gpu/simulation/world.h"

namespace spindrift {

// Whether the bodies can cover the next `seconds` on their own, because none can meet a sorted
// particle in that time.
absl::StatusOr<bool> AreBodiesApart(World& world, double seconds);

// Takes the bodies through `step` in as many steps as they need. They then sit that step out.
absl::Status StepBodiesApart(World& world, const TimeStep& step);

}  // namespace spindrift
