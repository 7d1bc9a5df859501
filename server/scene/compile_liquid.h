// The parts of a model that depend on its liquid solver, and on what else is in the liquid.
#pragma once

#include "gpu/model/model.h"
#include "spindrift/v1/scene.pb.h"

namespace spindrift::server {

// Chooses the strands, grains and rigid bodies that are too thin for the liquid to resolve, and
// declares the attributes that they and the liquid solver need. Call it after the groups and the
// rigid bodies, and before the effects. `rigid` may be null.
void CompileLiquid(const v1::Scene& scene, RigidModel* rigid, Model& model);

}  // namespace spindrift::server
