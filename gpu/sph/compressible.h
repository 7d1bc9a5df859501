// The two solvers whose liquid gives a little, with the bulk modulus that `sound_speed` says. Each
// makes several passes over one set of neighbour lists, and returns how many. They leave each
// particle's mean velocity over the step in the trial velocities.
#pragma once

#include "gpu/sph/sph_views.h"

namespace spindrift {

// Weakly compressible SPH (Becker and Teschner 2007), with a linear equation of state. Each pass is
// a leapfrog step short enough for sound.
absl::StatusOr<int> SolveWcsph(const Model& model, const SphViews& views, PartitionedSet& set,
                               double seconds);

// Position-based fluids (Macklin and Müller 2013). Each pass projects the predicted positions.
// Their gains follow a Chebyshev polynomial of the fourth kind (Lottes 2023), scaled so that long
// waves have the same stiffness after any number of passes.
absl::StatusOr<int> SolvePbf(const Model& model, const SphViews& views, PartitionedSet& set,
                             double seconds);

}  // namespace spindrift
