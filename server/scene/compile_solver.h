#pragma once

#include "gpu/model/model.h"
#include "spindrift/v1/scene.pb.h"

namespace spindrift::server {

// Sets how deep each object may pile, and how far the liquid may fall. It needs the objects, the
// colliders and the emitters.
void MeasureHeights(const v1::Scene& scene, Model& model);

// It needs those, and the materials.
absl::Status CompileSolver(const v1::Solver& solver, Model& model);

}  // namespace spindrift::server
