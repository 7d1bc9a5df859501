#pragma once

#include "gpu/simulation/world.h"

namespace spindrift {

// Chooses the step that starts at `time`, which all partitions and ranks take together. The rest of
// the frame is divided evenly, so that its last step is not tiny.
absl::StatusOr<TimeStep> ChooseStep(World& world, double time, double frame_end, int64_t number);

}  // namespace spindrift
