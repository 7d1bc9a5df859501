// Chooses the length of the deformable solver's substep.
#pragma once

#include "gpu/model/model.h"

namespace spindrift {

// Returns the longest substep, in seconds, at which the scene's materials have their own stiffness
// and its contacts carry their loads with little overlap. `solver.substeps` overrides it. It
// depends on the model alone.
double LongestSubstep(const Model& model);

// Returns how far the fastest particle may travel in a substep, in metres, so that it skips no
// contact.
double SubstepTravel(const Model& model);

}  // namespace spindrift
