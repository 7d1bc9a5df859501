// Samples the keyframes and animations that move kinematic and blending bodies. Host code.
#pragma once

#include "gpu/rigid/body_kernels.h"
#include "gpu/rigid/layout.h"

namespace spindrift {

// Replaces `drives` with one for each living body that is kinematic or blending in the step between
// the two times.
void FindKinematicDrives(const RigidModel& model, const BodyLayout& layout, double from, double to,
                         std::vector<KinematicDrive>& drives);

}  // namespace spindrift
