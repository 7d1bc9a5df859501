#pragma once

#include "gpu/simulation/world.h"

namespace spindrift {

struct StepPlan {
  TimeStep step;
  // Where this is shorter than the step, the rigid bodies take several. See body_steps.h.
  double longest_body_step;
};

// Divides `span` into the fewest equal steps of at most `max_seconds`, and returns the first.
TimeStep FirstOfEqualSteps(TimeStep span, double max_seconds);

// Chooses the step that starts at `time`, which all partitions and ranks take together. The rest of
// the frame is divided evenly, so that its last step is not tiny.
absl::StatusOr<StepPlan> ChooseStep(World& world, double time, double frame_end, int64_t number);

// Under flip, fails if the fields have just given a particle a speed that no step could follow. The
// walls would otherwise take that speed away before the next step was chosen.
absl::Status CheckDrivenSpeed(World& world);

}  // namespace spindrift
