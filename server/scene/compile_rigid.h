// From a scene's rigid bodies and ragdolls to the engine's.
#pragma once

#include "gpu/model/model.h"
#include "server/scene/compile_shape.h"

namespace spindrift::server {

// After the objects and before the effects. Null for a scene that has none.
absl::StatusOr<std::shared_ptr<RigidModel>> CompileRigidBodies(const v1::Scene& scene,
                                                               const AssetStore& assets,
                                                               Model& model);

// The two below are for both kinds of object, at `path`.
absl::StatusOr<int32_t> AddShape(const Assembly& assembly, const Vec3d& scale, double density,
                                 double mass, const wire::ScenePath& path,
                                 BodyShapeLibrary& library);

// Adds a body where the puppet starts, and keeps the puppet if it has any hold on it.
void AddSeed(RigidSeed seed, KinematicTarget puppet, double start, RigidModel& rigid);

}  // namespace spindrift::server
