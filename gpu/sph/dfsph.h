// Divergence-free SPH (Bender and Koschier 2015): each step makes the velocities free of
// divergence, then makes the density constant.
//
// Unlike in the paper, the second solve moves particles without changing their velocities.
// Correcting old compression then adds no kinetic energy, and the first solve can warm start from
// the whole of the last pressure, which is unstable with the paper's order. So still water comes to
// rest, and its hydrostatic pressure is not solved for afresh in every step.
#pragma once

#include "gpu/model/density_control.h"
#include "gpu/sph/pressure_solve.h"

namespace spindrift {

// The results of the last density measurement.
struct DensityStats {
  // The number of liquid particles.
  int64_t count = 0;
  // The mean of max(0, density / rest density - 1).
  double compression = 0;
  // The fraction of the particles that are at a free surface. It is about one over the liquid's
  // depth in spacings.
  double surface_fraction = 0;
};

class Dfsph {
 public:
  // All but `control` must outlive the solver.
  Dfsph(const Model& model, const DensityControl& control, PartitionedSet& set,
        std::span<Device* const> devices, const SphViews& views, const DensityStats& stats)
      : model_(model),
        set_(set),
        stats_(stats),
        control_(control),
        divergence_(model, views, set, devices),
        density_(model, views, set, devices) {}

  // Solve runs both solves, and SolveDensity runs only the second.
  absl::Status Solve(double seconds);
  absl::Status SolveDensity(double seconds);
  // A longer step would make particles jitter under this mean of pressure over density, or would
  // exceed the limit on compression.
  double MaxStep(double mean_pressure_over_density) const;

  // Call each of these after the density has been measured.
  void UpdateControlAfterStep(double seconds) {
    control_.AfterStep(predicted_compression_, stats_.compression, seconds);
  }
  void UpdateControlAfterRelaxation() {
    control_.AfterRelaxation(scene_limit(), stats_.compression);
  }
  bool IsOverLimit(double margin = 0) const {
    return stats_.compression > control_.Limit(scene_limit()) + margin;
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
  const DensityStats& stats_;
  DensityControl control_;
  PressureSolve divergence_, density_;
  double predicted_compression_ = 0;
  int64_t iterations_ = 0;
};

}  // namespace spindrift
