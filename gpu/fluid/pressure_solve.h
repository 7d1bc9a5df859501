// Finds pressures, none below zero, under which a step leaves no compression.
#pragma once

#include "gpu/fluid/fluid_views.h"
#include "gpu/fluid/pressure_kernels.h"

namespace spindrift {

struct PressureProblem {
  const char* apply_label;
  const char* relax_label;
  // Holds the warm start, in the ghosts too, and then the next one.
  Attribute<float> pressure;
  // From the pressure's gradient over density to a change of velocity.
  double impulse;
  // On the mean error.
  double tolerance;
  // Whether to go on, for as long as that helps, until all the compression left is within it too.
  bool bounds_compression = false;
  // The solve sets the gain and the momentum.
  RelaxPressure::Rule rule;
};

struct PressureResult {
  int iterations;
  // The mean compression that the trial velocities are foreseen to leave.
  double compression;
};

// Leaves the velocities under that pressure in the trial_velocity attribute. `count` is how many of
// the particles are liquid.
absl::StatusOr<PressureResult> SolvePressure(const Model& model, const FluidViews& views,
                                             PartitionedSet& set, int64_t count,
                                             PressureProblem problem);

}  // namespace spindrift
