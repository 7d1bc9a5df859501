#include "gpu/fluid/pressure_solve.h"

namespace spindrift {
namespace {

// With momentum, the iteration converges while relaxation · λ < 4/3, where λ is the largest
// eigenvalue of the Jacobi-scaled system: about 2 on the lattice, and seldom over 3 anywhere.
constexpr double kRelaxation = 0.45;
constexpr double kLeastRelaxation = 0.05;

// At first, the ghosts have their pressures already.
absl::StatusOr<Tally> Iterate(const Model& model, const FluidViews& views, PartitionedSet& set,
                              const PressureProblem& problem, bool is_first) {
  const FluidAttributes& fluid = model.fluid;
  const auto apply = [&](Partition& part, const Domain& groups) {
    ParticleSet& p = part.particles;
    part.device.Launch(
        problem.apply_label, groups,
        ApplyPressure{views.Neighbors(part), views.Liquids(part), p[fluid.wall_gradient],
                      p[problem.pressure], p[model.core.velocity],
                      static_cast<float>(problem.impulse * problem.rule.used),
                      views.gradient_scale(), p[fluid.trial_velocity]});
  };
  const auto relax = [&](Partition& part, const Domain& groups) {
    ParticleSet& p = part.particles;
    part.device.Launch(problem.relax_label, groups,
                       RelaxPressure{views.Neighbors(part), views.Liquids(part), views.Walls(part),
                                     p[fluid.trial_velocity], p[fluid.compression],
                                     p[fluid.compliance], views.gradient_scale(), problem.rule,
                                     p[problem.pressure], p[fluid.previous_iterate]});
  };
  if (is_first) {
    for (Partition& part : set) apply(part, part.neighbors.groups());
  } else {
    SD_TRY(set.RefreshGhostsFor(problem.pressure, apply));
  }
  SD_TRY(set.RefreshGhostsFor(fluid.trial_velocity, relax));
  return set.Collect();
}

}  // namespace

absl::StatusOr<PressureResult> SolvePressure(const Model& model, const FluidViews& views,
                                             PartitionedSet& set, int64_t count,
                                             PressureProblem problem) {
  double relaxation = kRelaxation;
  double least_error = kFar;
  int since_restart = 0;
  for (int iteration = 1;; ++iteration) {
    problem.rule.gain = static_cast<float>(relaxation / (problem.impulse * problem.rule.seconds));
    problem.rule.momentum = static_cast<float>(since_restart / (since_restart + 1.0));
    SD_ASSIGN(const Tally tally, Iterate(model, views, set, problem, iteration == 1));
    const double error = MeanFraction(tally.sum, count);
    const double left = MeanFraction(tally.second_sum, count);
    const bool more_helps = problem.bounds_compression && left > problem.tolerance;
    if (error <= problem.tolerance * (more_helps ? 0.5 : 1) ||
        iteration >= model.solver.max_iterations) {
      return PressureResult{iteration, left};
    }
    ++since_restart;
    if (error > 1.5 * least_error && relaxation > kLeastRelaxation) {
      // Some knot of particles has a larger eigenvalue than the relaxation allows for.
      relaxation *= 0.7;
      since_restart = 0;
      least_error = kFar;
    } else {
      least_error = Min(least_error, error);
    }
    problem.rule.used = 1;
  }
}

}  // namespace spindrift
