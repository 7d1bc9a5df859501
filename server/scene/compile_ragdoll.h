#pragma once

#include "server/scene/compile_rigid.h"

namespace spindrift::server {

// Adds the bodies and the joints of each copy of the scene's object `number`, which is at `path`.
absl::Status AddRagdolls(const v1::Scene& scene, int32_t number, const AssetStore& assets,
                         const wire::ScenePath& path, Object& object, RigidModel& rigid);

}  // namespace spindrift::server
