#pragma once

#include "gpu/model/model.h"

namespace spindrift {

// The longest substep at which the scene's materials have their own stiffness, and its contacts
// carry their loads with little overlap; or what `solver.substeps` gives. It follows from the model
// alone.
double LongestSubstep(const Model& model);

// How far the fastest particle may go in one, in metres, so that no contact is passed over.
double SubstepTravel(const Model& model);

}  // namespace spindrift
