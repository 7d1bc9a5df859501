#include "gpu/sph/dfsph.h"

#include "gpu/model/tuning/sph.h"

namespace spindrift {

PressureProblem Dfsph::DivergenceProblem(double seconds) const {
  const double spacing = model_.scale.spacing;
  // The density solve alone may be unable to hold up deep liquid. As the compression nears its
  // limit, this solve corrects a fraction of it through the velocities, at a rate too low to make
  // water bounce after an impact.
  const double fraction =
      Clamp(stats_.compression / control_.Limit(scene_limit()) - kDivergenceCorrectionOnset, 0.0,
            kMaxDivergenceCorrectionFraction);
  const double max_correction =
      kDivergenceCorrectionRate * scene_limit() * seconds / model_.FallTime();
  // The tolerance is on a rate too. A given rate is a larger error in velocity the deeper the
  // liquid, so the tolerance tightens with depth. It also tightens near the limit, where no more
  // error may build up.
  const double tolerance =
      kDivergenceToleranceFraction * max_correction *
      Clamp(kShallowDepthSpacings * stats_.surface_fraction, kMinDepthToleranceFactor, 1.0) /
      (1 + kDivergenceTightening * fraction);
  const double max_pressure_over_density =
      kMaxPressureStiffness * spacing * spacing / (seconds * seconds);
  return {
      .apply_label = "dfsph.divergence_apply",
      .relax_label = "dfsph.divergence_relax",
      .pressure = model_.fluid.pressure,
      .warm_start_fraction = 1,
      .goal = {tolerance, /*bounds_compression=*/false, model_.solver.max_iterations, stats_.count},
      .settings = {.seconds = static_cast<float>(seconds),
                   .impulse = static_cast<float>(seconds),
                   .max_correction = static_cast<float>(max_correction),
                   .correction_fraction = static_cast<float>(fraction),
                   .max_pressure_over_density = static_cast<float>(max_pressure_over_density),
                   .expansion_weight = kDivergenceExpansionWeight}};
}

PressureProblem Dfsph::DensityProblem(double seconds) const {
  const double max_pressure_over_density =
      kMaxCorrectionStiffness * model_.scale.spacing * model_.scale.spacing;
  return {.apply_label = "dfsph.density_apply",
          .relax_label = "dfsph.density_relax",
          .pressure = model_.fluid.correction,
          .warm_start_fraction = kDensityWarmStartFraction,
          .goal = {control_.Tolerance(scene_limit(), seconds), /*bounds_compression=*/true,
                   model_.solver.max_iterations, stats_.count},
          .settings = {.seconds = static_cast<float>(seconds),
                       .impulse = static_cast<float>(1 / seconds),
                       .max_correction = kMaxDensityCorrection,
                       .correction_fraction = 1,
                       .max_pressure_over_density = static_cast<float>(max_pressure_over_density),
                       .expansion_weight = 0}};
}

// The density solve is queued behind the divergence solve, so that one wait serves both. If the
// divergence solve needs more iterations than were queued, the density solve is started again.
absl::Status Dfsph::Solve(double seconds) {
  const auto swap_velocities = [&] {
    for (Partition& part : set_)
      part.particles.Swap(model_.core.velocity, model_.fluid.trial_velocity);
  };
  RETURN_IF_ERROR(divergence_.Start(DivergenceProblem(seconds)));
  swap_velocities();
  RETURN_IF_ERROR(density_.Start(DensityProblem(seconds), &divergence_));
  ASSIGN_OR_RETURN(const bool had_ended, divergence_.HasEnded());
  if (!had_ended) swap_velocities();
  ASSIGN_OR_RETURN(const PressureProgress result, divergence_.Finish());
  iterations_ += result.iterations;
  if (had_ended) return FinishDensity();
  swap_velocities();
  return SolveDensity(seconds);
}

absl::Status Dfsph::SolveDensity(double seconds) {
  RETURN_IF_ERROR(density_.Start(DensityProblem(seconds)));
  return FinishDensity();
}

absl::Status Dfsph::FinishDensity() {
  ASSIGN_OR_RETURN(const PressureProgress result, density_.Finish());
  iterations_ += result.iterations;
  predicted_compression_ = result.compression;
  return absl::OkStatus();
}

double Dfsph::MaxStep(double mean_pressure_over_density) const {
  return Min(model_.scale.spacing * Sqrt(kMaxMeanPressureStiffness / mean_pressure_over_density),
             control_.MaxStep(scene_limit()));
}

}  // namespace spindrift
