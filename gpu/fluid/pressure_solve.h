// Finds pressures, none below zero, under which a step leaves no compression.
//
// A lone GPU judges its own iterations, and the host waits only after as many as the last solve
// took. Those past the end do nothing. Several devices need the host to add up their errors.
#pragma once

#include "gpu/fluid/fluid_views.h"
#include "gpu/fluid/pressure_kernels.h"

namespace spindrift {

struct PressureProblem {
  const char* apply_label;
  const char* relax_label;
  // Holds the warm start, in the ghosts too, and then the next one.
  Attribute<float> pressure;
  // The share of that to start from.
  float warmth;
  PressureGoal goal;
  RelaxPressure::Rule rule;
};

class PressureSolve {
 public:
  // All must outlive it.
  PressureSolve(const Model& model, const FluidViews& views, PartitionedSet& set,
                std::span<Device* const> devices);

  // Leaves the velocities under that pressure in the trial_velocity attribute.
  absl::StatusOr<PressureProgress> Solve(const PressureProblem& problem);

 private:
  void Tell(const PressureProgress& progress);
  absl::Status Iterate(const PressureProblem& problem, bool is_first);
  absl::StatusOr<PressureProgress> SolveOnDevice(const PressureProblem& problem);

  const Model& model_;
  const FluidViews& views_;
  PartitionedSet& set_;
  Device& first_device_;
  // By device.
  std::vector<Buffer<PressureProgress>> progress_;
  Buffer<Tally> tally_;
  HostBuffer<PressureProgress> host_progress_;
  int32_t last_iterations_ = 1;
};

}  // namespace spindrift
