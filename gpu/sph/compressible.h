// The two solvers whose liquid is slightly compressible, with the bulk modulus that `sound_speed`
// implies. Each makes several passes over one set of neighbour lists, and returns the number of
// passes. Each leaves a particle's mean velocity over the step in its trial velocity.
#pragma once

#include "gpu/sph/sph_views.h"

namespace spindrift {

// Weakly compressible SPH (Becker and Teschner 2007), with a linear equation of state. Each pass is
// a leapfrog step that is short enough to resolve sound.
absl::StatusOr<int> SolveWcsph(const Model& model, const SphViews& views, PartitionedSet& set,
                               double seconds);

// Position-based fluids (Macklin and Müller 2013). Each pass projects the predicted positions.
// Their gains follow a Chebyshev polynomial of the fourth kind (Lottes 2023), scaled so that long
// waves have the same stiffness after any number of passes.
absl::StatusOr<int> SolvePbf(const Model& model, const SphViews& views, PartitionedSet& set,
                             double seconds);

}  // namespace spindrift
