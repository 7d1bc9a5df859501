#include "gpu/sph/compressible.h"

#include "gpu/model/tuning/sph.h"
#include "gpu/sph/compressible_kernels.h"

namespace spindrift {
namespace {

// The ω² of one particle whose neighbours hold still is about half that of the highest mode.
constexpr double kMaxResponse = kHighestMode / 2;

// All liquids have the bulk modulus of the densest one, so sound is fastest in the lightest.
struct Stiffness {
  explicit Stiffness(const Model& model) {
    const auto [lightest, densest] = model.LiquidDensities();
    modulus = densest * model.solver.sound_speed * model.solver.sound_speed;
    max_omega_squared =
        kHighestMode * modulus / (lightest * model.scale.spacing * model.scale.spacing);
  }

  double modulus = 0;
  // The ω² of the highest mode, in 1/s².
  double max_omega_squared = 0;
};

// Launches the passes of one step, which wcsph and pbf share.
class Passes {
 public:
  // The parameters of MeasurePressure and ApplyPressureForce. All but the gain and the momentum are
  // in seconds.
  struct Pass {
    const char* measure_label;
    const char* push_label;
    double time, gain, momentum, kick, drift, lookahead;
  };

  Passes(const Model& model, const SphViews& views, PartitionedSet& set, double seconds)
      : model_(model), step_(model.step.value()), views_(views), set_(set), seconds_(seconds) {}

  void Begin(bool spreads_forces, double first_shift_seconds) {
    for (Partition& part : set_) {
      ParticleSet& p = part.particles;
      part.device.Launch(
          "liquid.open_passes", p.owned(),
          BeginPasses{p[step_.start_velocity], spreads_forces, static_cast<float>(seconds_),
                      InCells(first_shift_seconds), p[model_.core.velocity], p[step_.acceleration],
                      p[step_.shift]});
    }
  }

  absl::Status Run(const Pass& pass) {
    const FluidAttributes& fluid = model_.fluid;
    const Smoothing smoothing = Smoothing::For(model_.is_planar);
    for (Partition& part : set_) {
      ParticleSet& p = part.particles;
      part.device.Launch(
          "liquid.follow_walls", p.owned(),
          FollowWalls{views_.Planes(part), model_.scale, p[step_.shift], p[step_.wall_weight],
                      pass.time, smoothing.layer / smoothing.lattice_sum, views_.Walls(part)});
    }
    const auto measure = [&](Partition& part, const Domain& groups) {
      ParticleSet& p = part.particles;
      part.device.Launch(pass.measure_label, groups,
                         MeasurePressure{{views_.Neighbors(part), p[step_.shift]},
                                         views_.Liquids(part),
                                         p[fluid.wall_fraction],
                                         p[fluid.compliance],
                                         static_cast<float>(kMaxResponse / (model_.scale.spacing *
                                                                            model_.scale.spacing)),
                                         static_cast<float>(1 / smoothing.lattice_sum),
                                         static_cast<float>(pass.gain),
                                         static_cast<float>(pass.momentum),
                                         p[fluid.previous_iterate],
                                         p[fluid.pressure]});
    };
    const auto push = [&](Partition& part, const Domain& groups) {
      ParticleSet& p = part.particles;
      part.device.Launch(pass.push_label, groups,
                         ApplyPressureForce{{views_.Neighbors(part), p[step_.shift]},
                                            views_.Liquids(part),
                                            p[fluid.wall_gradient],
                                            p[step_.acceleration],
                                            p[fluid.pressure],
                                            views_.gradient_scale(),
                                            static_cast<float>(pass.kick),
                                            InCells(pass.drift),
                                            InCells(pass.lookahead),
                                            p[model_.core.velocity],
                                            p[fluid.trial_velocity]});
    };
    RETURN_IF_ERROR(set_.RefreshGhostsFor(step_.shift, measure));
    RETURN_IF_ERROR(set_.RefreshGhostsFor(fluid.pressure, push));
    for (Partition& part : set_) part.particles.Swap(step_.shift, fluid.trial_velocity);
    set_.EndRound();
    return absl::OkStatus();
  }

  void End(double lookahead) {
    for (Partition& part : set_) {
      ParticleSet& p = part.particles;
      part.device.Launch(
          "liquid.close_passes", p.owned(),
          EndPasses{p[step_.shift], p[model_.core.velocity],
                    static_cast<float>(model_.scale.cell() / seconds_),
                    static_cast<float>(lookahead / seconds_), p[model_.fluid.trial_velocity]});
    }
  }

 private:
  float InCells(double seconds) const { return static_cast<float>(seconds / model_.scale.cell()); }

  const Model& model_;
  const StepAttributes& step_;
  const SphViews& views_;
  PartitionedSet& set_;
  double seconds_;
};

}  // namespace

absl::StatusOr<int> SolveWcsph(const Model& model, const SphViews& views, PartitionedSet& set,
                               double seconds) {
  const Stiffness stiffness(model);
  // The density is measured this many seconds ahead, which damps sound. That is stable while ω² · h
  // · (h + 2 · lookahead) is under 4.
  const double lookahead = kWcsphLookahead / Sqrt(stiffness.max_omega_squared);
  const double max_pass_seconds = kWcsphPassLength / Sqrt(stiffness.max_omega_squared);
  const int count = Max(1 + static_cast<int>(Min(seconds / max_pass_seconds, kMaxWcsphPasses)),
                        model.solver.iterations);
  const double h = seconds / count;
  Passes passes(model, views, set, seconds);
  passes.Begin(/*spreads_forces=*/true, h / 2 + lookahead);
  for (int i = 0; i < count; ++i) {
    RETURN_IF_ERROR(passes.Run({"wcsph.pressure", "wcsph.push", (i + 0.5) * h + lookahead,
                                stiffness.modulus, 0, h, i + 1 < count ? h : h / 2, lookahead}));
  }
  passes.End(lookahead);
  return count;
}

absl::StatusOr<int> SolvePbf(const Model& model, const SphViews& views, PartitionedSet& set,
                             double seconds) {
  const Stiffness stiffness(model);
  // The largest ω² · Δt² for which that many passes are stable.
  const auto stability_limit = [](double passes) { return 2 * passes * (passes + 1) / 3; };
  int count = Max(kMinPbfPasses, model.solver.iterations);
  while (stability_limit(count) < stiffness.max_omega_squared * seconds * seconds) ++count;
  Passes passes(model, views, set, seconds);
  passes.Begin(/*spreads_forces=*/false, seconds);
  for (int i = 0; i < count; ++i) {
    const double gain = (8.0 * i + 4) / (2 * i + 3) * stiffness.modulus / stability_limit(count);
    RETURN_IF_ERROR(passes.Run({"pbf.pressure", "pbf.push", seconds, gain,
                                Max(2.0 * i - 1, 0.0) / (2 * i + 3), seconds, 0, seconds}));
  }
  passes.End(0);
  // The pressure that the particles keep is the sum over the passes.
  for (Partition& part : set)
    part.particles.Swap(model.fluid.pressure, model.fluid.previous_iterate);
  return count;
}

}  // namespace spindrift
