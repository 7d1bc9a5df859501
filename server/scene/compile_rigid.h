// Compiles a scene's rigid bodies and ragdolls.
#pragma once

#include "gpu/model/model.h"
#include "server/scene/compile_shape.h"

namespace spindrift::server {

// Call it after the objects and before the effects. Returns null for a scene with no rigid bodies.
absl::StatusOr<std::shared_ptr<RigidModel>> CompileRigidBodies(const v1::Scene& scene,
                                                               const AssetStore& assets,
                                                               Model& model);

// The two functions below serve both rigid bodies and ragdolls. `path` locates the object.
absl::StatusOr<int32_t> AddShape(const Assembly& assembly, const Vec3d& scale, double density,
                                 double mass, const wire::ScenePath& path,
                                 BodyShapeLibrary& library);

// Adds a body at the target's pose at time `start`, and keeps the target if it still drives the
// body after that.
void AddSeed(RigidSeed seed, KinematicTarget target, double start, RigidModel& rigid);

}  // namespace spindrift::server
