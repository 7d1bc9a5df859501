#include "gpu/sph/compressible.h"

#include "gpu/sph/compressible_kernels.h"

namespace spindrift {
namespace {

// The highest ω² of the liquid, in units of (sound speed / spacing)².
constexpr double kHighestMode = 1.8;
// That of one particle among others that hold still is about half of it.
constexpr double kMaxResponse = kHighestMode / 2;

// All liquids have the bulk modulus of the densest, so the lightest has the fastest sound.
struct Stiffness {
  explicit Stiffness(const Model& model) {
    const auto [lightest, densest] = model.LiquidDensities();
    modulus = densest * model.solver.sound_speed * model.solver.sound_speed;
    highest = kHighestMode * modulus / (lightest * model.scale.spacing * model.scale.spacing);
  }

  double modulus = 0;
  // ω²
  double highest = 0;
};

class Passes {
 public:
  // See MeasurePressure and PushApart. All but the gain and the momentum are in seconds.
  struct Pass {
    const char* measure_label;
    const char* push_label;
    double time, gain, momentum, kick, drift, lead;
  };

  Passes(const Model& model, const SphViews& views, PartitionedSet& set, double seconds)
      : model_(model), step_(model.step.value()), views_(views), set_(set), seconds_(seconds) {}

  void Open(bool spreads, double reach) {
    for (Partition& part : set_) {
      ParticleSet& p = part.particles;
      part.device.Launch(
          "liquid.open_passes", p.owned(),
          OpenPasses{p[step_.start_velocity], spreads, static_cast<float>(seconds_), InCells(reach),
                     p[model_.core.velocity], p[step_.acceleration], p[step_.shift]});
    }
  }

  absl::Status Run(const Pass& pass) {
    const FluidAttributes& fluid = model_.fluid;
    const Smoothing smoothing = Smoothing::For(model_.is_planar);
    for (Partition& part : set_) {
      ParticleSet& p = part.particles;
      part.device.Launch(
          "liquid.follow_walls", p.owned(),
          FollowWalls{views_.Planes(part), model_.scale, p[step_.shift], p[step_.layering],
                      pass.time, smoothing.layer / smoothing.lattice_sum, views_.Walls(part)});
    }
    const auto measure = [&](Partition& part, const Domain& groups) {
      ParticleSet& p = part.particles;
      part.device.Launch(pass.measure_label, groups,
                         MeasurePressure{{views_.Neighbors(part), p[step_.shift]},
                                         views_.Liquids(part),
                                         p[fluid.wall_share],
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
                         PushApart{{views_.Neighbors(part), p[step_.shift]},
                                   views_.Liquids(part),
                                   p[fluid.wall_gradient],
                                   p[step_.acceleration],
                                   p[fluid.pressure],
                                   views_.gradient_scale(),
                                   static_cast<float>(pass.kick),
                                   InCells(pass.drift),
                                   InCells(pass.lead),
                                   p[model_.core.velocity],
                                   p[fluid.trial_velocity]});
    };
    RETURN_IF_ERROR(set_.RefreshGhostsFor(step_.shift, measure));
    RETURN_IF_ERROR(set_.RefreshGhostsFor(fluid.pressure, push));
    for (Partition& part : set_) part.particles.Swap(step_.shift, fluid.trial_velocity);
    set_.EndRound();
    return absl::OkStatus();
  }

  void Close(double lead) {
    for (Partition& part : set_) {
      ParticleSet& p = part.particles;
      part.device.Launch(
          "liquid.close_passes", p.owned(),
          ClosePasses{p[step_.shift], p[model_.core.velocity],
                      static_cast<float>(model_.scale.cell() / seconds_),
                      static_cast<float>(lead / seconds_), p[model_.fluid.trial_velocity]});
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
  // The density is measured this far ahead, which damps sound. That is stable while ω² · h · (h + 2
  // · lead) is under 4.
  const double lead = 1.1 / Sqrt(stiffness.highest);
  const double longest = 1.1 / Sqrt(stiffness.highest);
  const int count = Max(1 + static_cast<int>(Min(seconds / longest, 1e6)), model.solver.iterations);
  const double h = seconds / count;
  Passes passes(model, views, set, seconds);
  passes.Open(/*spreads=*/true, h / 2 + lead);
  for (int i = 0; i < count; ++i) {
    RETURN_IF_ERROR(passes.Run({"wcsph.pressure", "wcsph.push", (i + 0.5) * h + lead,
                                stiffness.modulus, 0, h, i + 1 < count ? h : h / 2, lead}));
  }
  passes.Close(lead);
  return count;
}

absl::StatusOr<int> SolvePbf(const Model& model, const SphViews& views, PartitionedSet& set,
                             double seconds) {
  const Stiffness stiffness(model);
  const auto reach = [](double passes) { return 2 * passes * (passes + 1) / 3; };
  int count = Max(2, model.solver.iterations);
  while (reach(count) < stiffness.highest * seconds * seconds) ++count;
  Passes passes(model, views, set, seconds);
  passes.Open(/*spreads=*/false, seconds);
  for (int i = 0; i < count; ++i) {
    const double gain = (8.0 * i + 4) / (2 * i + 3) * stiffness.modulus / reach(count);
    RETURN_IF_ERROR(passes.Run({"pbf.pressure", "pbf.push", seconds, gain,
                                Max(2.0 * i - 1, 0.0) / (2 * i + 3), seconds, 0, seconds}));
  }
  passes.Close(0);
  // What lasts is the sum of the passes' pressures.
  for (Partition& part : set)
    part.particles.Swap(model.fluid.pressure, model.fluid.previous_iterate);
  return count;
}

}  // namespace spindrift
