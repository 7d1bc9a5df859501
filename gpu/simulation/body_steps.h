// Lets rigid bodies that are far from a liquid take short steps within the liquid's long one.
#pragma once

#include "gpu/simulation/step_size.h"

namespace spindrift {

// Runs the substeps and moves the bodies. If the plan says so, the bodies take several steps, and
// keep the accelerations that the fields, the rules and the liquid gave them for the whole one.
absl::Status AdvanceSolids(World& world, const StepPlan& plan);

}  // namespace spindrift
