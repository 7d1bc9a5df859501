// Divergence-free SPH (Bender and Koschier 2015): each step makes the velocities free of
// divergence, then makes the density constant.
//
// Unlike in the paper, the second solve moves particles without changing their velocities. Mending
// old compression then adds no kinetic energy, and the first solve can start from the whole of the
// last pressure, which with the paper's order is unstable. So still water comes to rest, and its
// weight is not solved for afresh in every step.
#pragma once

#include <vector>

#include "gpu/collider/device_colliders.h"
#include "gpu/fluid/density_control.h"
#include "gpu/fluid/fluid_views.h"

namespace spindrift {

class Dfsph {
 public:
  // What the liquid allows of the next step.
  struct Pace {
    double top_speed;
    int32_t fastest_object;
    // Longer steps would shake the particles or miss the density limit.
    double longest_step;
  };

  // `colliders` has one entry for each device. All must outlive the solver.
  Dfsph(const Model& model, const DensityControl& control, PartitionedSet& set,
        std::span<Device* const> devices, const std::vector<DeviceColliders>& colliders);

  // The stages of a step, in order. The first needs neighbours, and colliders placed at its moment.
  absl::Status MeasureDensity();
  absl::StatusOr<Pace> MeasurePace();
  absl::Status ApplyGravityAndViscosity(double seconds);
  absl::Status SolveDivergence(double seconds);
  absl::Status SolveDensity(double seconds);
  // Needs colliders placed over the step.
  absl::Status Move(double seconds);

  // Each follows a MeasureDensity.
  absl::Status CheckNotCrushed();
  void LearnFromStep(double seconds) { control_.AfterStep(foreseen_, compression_, seconds); }
  void LearnFromSettling() { control_.AfterSettling(scene_limit(), compression_); }

  // The mean of max(0, density / rest density - 1), as last measured.
  double compression() const { return compression_; }
  bool IsOverLimit() const { return compression_ > control_.Limit(scene_limit()); }
  const DensityControl& control() const { return control_; }
  int64_t iterations() const { return iterations_; }

 private:
  double scene_limit() const { return model_.solver.max_density_error; }
  void AcceptTrialVelocity();

  const Model& model_;
  const CoreAttributes& core_;
  const FluidAttributes& fluid_;
  PartitionedSet& set_;
  const std::vector<DeviceColliders>& colliders_;
  FluidViews views_;
  DensityControl control_;
  double compression_ = 0;
  double foreseen_ = 0;
  // The share of the particles that are at a free surface: one over the liquid's depth in spacings.
  double surface_share_ = 0;
  int64_t iterations_ = 0;
};

}  // namespace spindrift
