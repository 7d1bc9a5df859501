#include "gpu/sph/dfsph.h"

namespace spindrift {
namespace {

// Pressure acts on particles out of line like a spring of stiffness pressure / (density ·
// spacing²), which a step treats explicitly. These limit pressure · Δt² / (density · spacing²): its
// mean, which sets the step; any one value; and any one value in the density solve, which has no
// step to shorten.
constexpr double kMaxMeanStiffness = 0.25;
constexpr double kMaxStiffness = 100;
constexpr double kMaxCorrectionStiffness = 0.1;

// A step mends no more of one particle's compression than this.
constexpr float kMaxUndone = 0.03F;

}  // namespace

PressureProblem Dfsph::DivergenceProblem(double seconds) const {
  const double spacing = model_.scale.spacing;
  // Deep liquid can be more than the density solve can lift. As the compression passes its limit,
  // velocities take on a share of it, at a rate too low to make water bounce after an impact.
  const double share = Clamp(crowding_.compression / control_.Limit(scene_limit()) - 0.9, 0.0, 0.5);
  const double max_undone = 10 * scene_limit() * seconds / model_.FallTime();
  // The tolerance is on a rate too. A given rate is a larger error in velocity the deeper the
  // liquid, so it tightens beyond 25 spacings of depth; and near the limit, no more error may build
  // up.
  const double tolerance =
      0.8 * max_undone * Clamp(25 * crowding_.surface_share, 0.05, 1.0) / (1 + 16 * share);
  const double most = kMaxStiffness * spacing * spacing / (seconds * seconds);
  return {.apply_label = "dfsph.divergence_apply",
          .relax_label = "dfsph.divergence_relax",
          .pressure = model_.fluid.pressure,
          .warm_start_fraction = 1,
          .goal = {tolerance, /*bounds_compression=*/false, model_.solver.max_iterations,
                   crowding_.count},
          .rule = {.seconds = static_cast<float>(seconds),
                   .impulse = static_cast<float>(seconds),
                   .max_undone = static_cast<float>(max_undone),
                   .undone_share = static_cast<float>(share),
                   .most = static_cast<float>(most),
                   .expansion_weight = 0.5F}};
}

PressureProblem Dfsph::DensityProblem(double seconds) const {
  const double most = kMaxCorrectionStiffness * model_.scale.spacing * model_.scale.spacing;
  return {.apply_label = "dfsph.density_apply",
          .relax_label = "dfsph.density_relax",
          .pressure = model_.fluid.correction,
          // All of it would keep on lifting the liquid for ever.
          .warm_start_fraction = 0.9F,
          .goal = {control_.Tolerance(scene_limit(), seconds), /*bounds_compression=*/true,
                   model_.solver.max_iterations, crowding_.count},
          .rule = {.seconds = static_cast<float>(seconds),
                   .impulse = static_cast<float>(1 / seconds),
                   .max_undone = kMaxUndone,
                   .undone_share = 1,
                   .most = static_cast<float>(most),
                   .expansion_weight = 0}};
}

// The second solve is queued behind the first, so that one wait serves both.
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
  foreseen_ = result.compression;
  return absl::OkStatus();
}

double Dfsph::LongestStep(double mean_pressure_over_density) const {
  return Min(model_.scale.spacing * Sqrt(kMaxMeanStiffness / mean_pressure_over_density),
             control_.LongestStep(scene_limit()));
}

}  // namespace spindrift
