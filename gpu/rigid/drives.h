#pragma once

#include "gpu/rigid/body_kernels.h"
#include "gpu/rigid/layout.h"

namespace spindrift {

// Replaces `drives` with one for each living body that its keys have a hold on in this step.
void FindDrives(const RigidModel& model, const BodyLayout& layout, double from, double to,
                std::vector<Drive>& drives);

}  // namespace spindrift
