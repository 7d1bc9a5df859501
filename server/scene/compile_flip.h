// What a scene needs for the FLIP solver.
#pragma once

#include "gpu/model/model.h"
#include "spindrift/v1/scene.pb.h"

namespace spindrift::server {

// Whether the scene has a liquid, and flip is its solver.
bool UsesFlip(const v1::Scene& scene);

// Puts the liquids that meet each other in one layer. The model needs its collision groups.
absl::Status CompileLayers(const v1::Scene& scene, Model& model);

void DeclareFlipAttributes(const v1::Scene& scene, Model& model);

}  // namespace spindrift::server
