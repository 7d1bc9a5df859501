#pragma once

#include "gpu/model/model.h"
#include "server/scene/compile_shape.h"

namespace spindrift::server {

// A scene's contact rules and body rules, after its effects.
absl::Status CompileRigidRules(const v1::Scene& scene, Model& model, RigidModel& rigid);

// The objects of that name, and the colliders as ~ their number. `path` is where it is used.
absl::Status ListNamed(const v1::Scene& scene, const std::string& name, const wire::ScenePath& path,
                       std::vector<int32_t>& listed);

}  // namespace spindrift::server
