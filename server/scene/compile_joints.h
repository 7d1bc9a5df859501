#pragma once

#include "gpu/model/model.h"
#include "server/scene/compile_shape.h"

namespace spindrift::server {

// Compiles a scene's joints. Call it after the effects are compiled.
absl::Status CompileJoints(const v1::Scene& scene, Model& model, RigidModel& rigid);

// Returns the rotation that takes the x axis to `x`, and the y axis as near to `y` as possible.
Quaternion<float> FrameAlong(const Vec3d& x, const Vec3d& y = {});

}  // namespace spindrift::server
