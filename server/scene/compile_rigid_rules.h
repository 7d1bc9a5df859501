#pragma once

#include "gpu/model/model.h"
#include "server/scene/compile_shape.h"

namespace spindrift::server {

// A scene's contact rules and body rules, after its effects.
absl::Status CompileRigidRules(const v1::Scene& scene, Model& model, RigidModel& rigid);

}  // namespace spindrift::server
