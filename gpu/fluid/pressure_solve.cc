#include "gpu/fluid/pressure_solve.h"

namespace spindrift {

PressureSolve::PressureSolve(const Model& model, const FluidViews& views, PartitionedSet& set,
                             std::span<Device* const> devices)
    : model_(model),
      views_(views),
      set_(set),
      first_device_(*devices[0]),
      tally_(first_device_),
      host_progress_(first_device_) {
  for (Device* device : devices) progress_.emplace_back(*device);
}

absl::StatusOr<PressureProgress> PressureSolve::Solve(const PressureProblem& problem) {
  PressureProgress progress = {.used = problem.warmth};
  if (progress_.size() == 1 && set_.transport().is_alone() && first_device_.works_later()) {
    Tell(progress);
    return SolveOnDevice(problem);
  }
  while (progress.is_done == 0) {
    Tell(progress);
    SD_TRY(Iterate(problem, progress.iterations == 0));
    SD_ASSIGN(const Tally tally, set_.Collect());
    progress.Judge(tally, problem.goal);
  }
  return progress;
}

absl::StatusOr<PressureProgress> PressureSolve::SolveOnDevice(const PressureProblem& problem) {
  tally_.Reserve(1);
  for (int32_t queued = 0, wanted = last_iterations_ + 1;; wanted += 2 + wanted / 4) {
    for (; queued < wanted; ++queued) {
      SD_TRY(Iterate(problem, queued == 0));
      first_device_.MoveTally(tally_.data());
      first_device_.Launch("dfsph.judge", {0, 1},
                           JudgePressure{tally_, problem.goal, progress_[0]});
    }
    SD_ASSIGN(const auto progress, host_progress_.Read(progress_[0].data(), 1));
    last_iterations_ = progress[0].iterations;
    if (progress[0].is_done != 0) return progress[0];
  }
}

void PressureSolve::Tell(const PressureProgress& progress) {
  for (Buffer<PressureProgress>& copy : progress_) copy.Assign({&progress, 1});
}

// At first, the ghosts have their pressures already.
absl::Status PressureSolve::Iterate(const PressureProblem& problem, bool is_first) {
  const FluidAttributes& fluid = model_.fluid;
  const auto view_of = [&](Partition& part) {
    return PressureView{views_.Neighbors(part),
                        views_.Liquids(part),
                        views_.WholeGradient(part),
                        views_.gradient_scale(),
                        progress_[part.device_number],
                        part.particles[problem.pressure],
                        part.particles[fluid.trial_velocity]};
  };
  const auto apply = [&](Partition& part, const Domain& groups) {
    part.device.Launch(
        problem.apply_label, groups,
        ApplyPressure{view_of(part), part.particles[model_.core.velocity], problem.rule.impulse});
  };
  const auto relax = [&](Partition& part, const Domain& groups) {
    ParticleSet& p = part.particles;
    part.device.Launch(problem.relax_label, groups,
                       RelaxPressure{view_of(part), views_.Walls(part).flux, p[fluid.compression],
                                     p[fluid.compliance], problem.rule, p[fluid.previous_iterate]});
  };
  if (is_first) {
    for (Partition& part : set_) apply(part, part.neighbors.groups());
  } else {
    SD_TRY(set_.RefreshGhostsFor(problem.pressure, apply));
  }
  return set_.RefreshGhostsFor(fluid.trial_velocity, relax);
}

}  // namespace spindrift
