#include "gpu/sph/pressure_solve.h"

namespace spindrift {

PressureSolve::PressureSolve(const Model& model, const SphViews& views, PartitionedSet& set,
                             std::span<Device* const> devices)
    : model_(model),
      views_(views),
      set_(set),
      checks_on_devices_(set.transport().is_all_gpus()),
      host_progress_(*devices[0]) {
  for (Device* device : devices) on_devices_.emplace_back(*device);
}

absl::Status PressureSolve::Start(const PressureProblem& problem, PressureSolve* earlier) {
  problem_ = problem;
  progress_ = {.pressure_scale = problem.warm_start_fraction};
  if (!checks_on_devices_) return SolveOnHost();
  for (size_t i = 0; i < on_devices_.size(); ++i) {
    OnDevice& own = on_devices_[i];
    own.progress.Reserve(1);
    own.own_tally.Reserve(1);
    own.tallies.Reserve(on_devices_.size());
    In<PressureProgress> before;
    if (earlier != nullptr) before = earlier->on_devices_[i].progress;
    own.device.Launch("dfsph.open", {0, 1},
                      BeginPressureSolve{before, problem.warm_start_fraction, own.progress});
  }
  queued_ = 0;
  return QueueUpTo(expected_ + 1 + expected_ / kQueueMarginDivisor);
}

absl::StatusOr<bool> PressureSolve::HasEnded() {
  if (progress_.is_done != 0) return true;
  ASSIGN_OR_RETURN(const auto progress, host_progress_.Await());
  progress_ = progress[0];
  return progress_.is_done != 0;
}

absl::StatusOr<PressureProgress> PressureSolve::Finish() {
  while (true) {
    ASSIGN_OR_RETURN(const bool has_ended, HasEnded());
    if (has_ended) break;
    RETURN_IF_ERROR(QueueUpTo(queued_ + 2 + queued_ / kQueueGrowthDivisor));
  }
  expected_ = Max(progress_.iterations, expected_ - 1 - expected_ / kQueueDecayDivisor);
  return progress_;
}

absl::Status PressureSolve::SolveOnHost() {
  while (progress_.is_done == 0) {
    for (OnDevice& own : on_devices_) own.progress.Assign({&progress_, 1});
    RETURN_IF_ERROR(Iterate(progress_.iterations == 0));
    ASSIGN_OR_RETURN(const Tally tally, set_.ReduceTallies());
    progress_.Update(tally, problem_.goal);
  }
  return absl::OkStatus();
}

absl::Status PressureSolve::QueueUpTo(int32_t iterations) {
  const auto count = static_cast<int32_t>(on_devices_.size());
  for (; queued_ < iterations; ++queued_) {
    RETURN_IF_ERROR(Iterate(queued_ == 0));
    for (OnDevice& own : on_devices_) own.device.MoveTally(own.own_tally.data());
    if (count > 1) RETURN_IF_ERROR(AllGatherTallies());
    for (OnDevice& own : on_devices_) {
      own.device.Launch("dfsph.judge", {0, 1},
                        CheckConvergence{count > 1 ? own.tallies : own.own_tally, count,
                                         problem_.goal, own.progress});
    }
    set_.EndRound();
  }
  host_progress_.Download(on_devices_[0].progress.data(), 1);
  return absl::OkStatus();
}

absl::Status PressureSolve::AllGatherTallies() {
  packets_.clear();
  for (OnDevice& to : on_devices_) {
    Tally* next = to.tallies.data();
    for (OnDevice& from : on_devices_) {
      packets_.push_back({&from.device, reinterpret_cast<uint32_t*>(from.own_tally.data()),
                          &to.device, reinterpret_cast<uint32_t*>(next++),
                          sizeof(Tally) / sizeof(uint32_t)});
    }
  }
  return set_.transport().Deliver(packets_);
}

// In the first iteration the ghosts already have their pressures, so no exchange is needed.
absl::Status PressureSolve::Iterate(bool is_first) {
  const PressureProblem& problem = problem_;
  const FluidAttributes& fluid = model_.fluid;
  const auto view_of = [&](Partition& part) {
    return PressureView{views_.Neighbors(part),
                        views_.Liquids(part),
                        views_.DensityGradient(part),
                        views_.gradient_scale(),
                        on_devices_[part.device_number].progress,
                        part.particles[problem.pressure],
                        part.particles[fluid.trial_velocity]};
  };
  const auto apply = [&](Partition& part, const Domain& groups) {
    part.device.Launch(problem.apply_label, groups,
                       ApplyPressure{view_of(part), part.particles[model_.core.velocity],
                                     problem.settings.impulse});
  };
  const auto relax = [&](Partition& part, const Domain& groups) {
    ParticleSet& p = part.particles;
    part.device.Launch(
        problem.relax_label, groups,
        RelaxPressure{view_of(part), views_.Walls(part).flux, p[fluid.compression],
                      p[fluid.compliance], problem.settings, p[fluid.previous_iterate]});
  };
  if (is_first) {
    for (Partition& part : set_) apply(part, part.neighbors.groups());
  } else {
    RETURN_IF_ERROR(set_.RefreshGhostsFor(problem.pressure, apply));
  }
  return set_.RefreshGhostsFor(fluid.trial_velocity, relax);
}

}  // namespace spindrift
