// The mouths of the nozzles that are pouring. A thick liquid hangs from its nozzle, and without
// that support its thread would fall freely and break.
#pragma once

#include <vector>

#include "gpu/flip/viscosity_kernels.h"
#include "gpu/model/model.h"
#include "gpu/model/time_step.h"

namespace spindrift {

// Replaces `mouths` with those that pour a liquid of this layer in the step.
void FindMouths(const Model& model, int32_t layer, const TimeStep& step,
                std::vector<NozzleMouth>& mouths);

}  // namespace spindrift
