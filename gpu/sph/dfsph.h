// Divergence-free SPH (Bender and Koschier 2015): each step makes the velocities free of
// divergence, then makes the density constant.
//
// Unlike in the paper, the second solve moves particles without changing their velocities. Mending
// old compression then adds no kinetic energy, and the first solve can start from the whole of the
// last pressure, which with the paper's order is unstable. So still water comes to rest, and its
// weight is not solved for afresh in every step.
#pragma once

#include "gpu/model/density_control.h"
#include "gpu/sph/pressure_solve.h"

namespace spindrift {

// The liquid as it was last measured.
struct Crowding {
  int64_t count = 0;
  // The mean of max(0, density / rest density - 1).
  double compression = 0;
  // The share of the particles that are at a free surface: one over the liquid's depth in spacings.
  double surface_share = 0;
};

class Dfsph {
 public:
  // All but `control` must outlive the solver.
  Dfsph(const Model& model, const DensityControl& control, PartitionedSet& set,
        std::span<Device* const> devices, const SphViews& views, const Crowding& crowding)
      : model_(model),
        set_(set),
        crowding_(crowding),
        control_(control),
        divergence_(model, views, set, devices),
        density_(model, views, set, devices) {}

  // Both solves, and the second alone.
  absl::Status Solve(double seconds);
  absl::Status SolveDensity(double seconds);
  // Longer steps would shake particles under this mean of pressure over density, or miss the limit.
  double LongestStep(double mean_pressure_over_density) const;

  // Each follows a measurement.
  void LearnFromStep(double seconds) {
    control_.AfterStep(foreseen_, crowding_.compression, seconds);
  }
  void LearnFromSettling() { control_.AfterSettling(scene_limit(), crowding_.compression); }
  bool IsOverLimit(double margin = 0) const {
    return crowding_.compression > control_.Limit(scene_limit()) + margin;
  }

  const DensityControl& control() const { return control_; }
  int64_t iterations() const { return iterations_; }

 private:
  PressureProblem DivergenceProblem(double seconds) const;
  PressureProblem DensityProblem(double seconds) const;
  absl::Status FinishDensity();
  double scene_limit() const { return model_.solver.max_density_error; }

  const Model& model_;
  PartitionedSet& set_;
  const Crowding& crowding_;
  DensityControl control_;
  PressureSolve divergence_, density_;
  double foreseen_ = 0;
  int64_t iterations_ = 0;
};

}  // namespace spindrift
