#pragma once

#include "gpu/model/model.h"
#include "server/scene/compile_shape.h"

namespace spindrift::server {

// A scene's joints, after its effects.
absl::Status CompileJoints(const v1::Scene& scene, Model& model, RigidModel& rigid);

// A turn that takes x along the first direction, and y as near to the second as it can.
Quaternion<float> FrameAlong(const Vec3d& x, const Vec3d& y = {});

}  // namespace spindrift::server
