#pragma once

#include "gpu/model/model.h"
#include "server/scene/compile_shape.h"

namespace spindrift::server {

// Compiles a scene's contact rules and body rules. Call it after the effects are compiled.
absl::Status CompileRigidRules(const v1::Scene& scene, Model& model, RigidModel& rigid);

}  // namespace spindrift::server
