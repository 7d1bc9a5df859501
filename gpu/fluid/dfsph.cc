#include "gpu/fluid/dfsph.h"

#include <absl/strings/str_format.h>

#include "gpu/fluid/density_kernels.h"
#include "gpu/fluid/force_kernels.h"
#include "gpu/fluid/move_kernels.h"
#include "gpu/fluid/pressure_solve.h"

namespace spindrift {
namespace {

// Pressure acts on particles out of line like a spring of stiffness pressure / (density ·
// spacing²), which a step treats explicitly. These limit pressure · Δt² / (density · spacing²): its
// mean, which sets the step; any one value; and any one value in the density solve, which has no
// step to shorten.
constexpr double kMostMeanStiffness = 0.25;
constexpr double kMostStiffness = 100;
constexpr double kMostCorrectionStiffness = 0.1;

// A step mends no more of one particle's compression than this.
constexpr float kMostUndone = 0.03F;

// A mean compression this far over the limit means that the liquid has nowhere to go.
constexpr double kCrushed = 0.1;

// Beyond this many passes of explicit viscosity in a step, a run would crawl.
constexpr double kMostViscosityPasses = 2000;

}  // namespace

Dfsph::Dfsph(const Model& model, const DensityControl& control, PartitionedSet& set,
             std::span<Device* const> devices, const std::vector<DeviceColliders>& colliders)
    : model_(model),
      core_(model.core),
      fluid_(model.fluid),
      set_(set),
      colliders_(colliders),
      views_(model, devices),
      control_(control) {}

absl::Status Dfsph::MeasureDensity() {
  // A quarter of the lattice's, so that a particle with few neighbours is not flung.
  const double least_response = 0.1 / (model_.scale.spacing * model_.scale.spacing);
  for (Partition& part : set_) {
    ParticleSet& p = part.particles;
    part.device.Launch("dfsph.walls", p.owned(),
                       SampleWalls{colliders_[part.device_number].view(), model_.scale,
                                   p[core_.position], views_.Walls(part)});
    part.device.Launch("dfsph.density", part.neighbors.groups(),
                       SumDensity{part.neighbors.view(), views_.Liquids(part), views_.Walls(part),
                                  views_.gradient_scale(), static_cast<float>(least_response),
                                  p[fluid_.density], p[fluid_.compression], p[fluid_.compliance]});
  }
  SD_ASSIGN(const Tally tally, set_.Collect());
  compression_ = MeanFraction(tally.sum, set_.count());
  surface_share_ = MeanFraction(tally.second_sum, set_.count());
  return absl::OkStatus();
}

absl::StatusOr<Dfsph::Pace> Dfsph::MeasurePace() {
  const double spacing = model_.scale.spacing;
  const double quantum = spacing / 1024;
  for (Partition& part : set_) {
    ParticleSet& p = part.particles;
    part.device.Launch("dfsph.pace", p.owned(),
                       TallyPace{p[core_.velocity], views_.Liquids(part), p[fluid_.pressure],
                                 static_cast<float>(1 / quantum)});
  }
  SD_ASSIGN(const Tally tally, set_.Collect());
  const double mean_pressure_over_density = static_cast<double>(Max<int64_t>(tally.sum, 1)) *
                                            quantum /
                                            static_cast<double>(Max<int64_t>(set_.count(), 1));
  return Pace{Sqrt(std::bit_cast<float>(static_cast<int32_t>(tally.peak >> 32))),
              static_cast<int32_t>(tally.peak),
              Min(spacing * Sqrt(kMostMeanStiffness / mean_pressure_over_density),
                  control_.LongestStep(scene_limit()))};
}

absl::Status Dfsph::ApplyGravityAndViscosity(double seconds) {
  const double spacing = model_.scale.spacing;
  double least_density = kFar;
  for (const Object& object : model_.objects) {
    if (!object.plain) least_density = Min<double>(least_density, object.liquid.density);
  }
  const double smoothing =
      model_.solver.velocity_smoothing * least_density * spacing * spacing / model_.FallTime();
  // An explicit pass is stable while ν · Δt / spacing² is under 1/8.
  double passes = 1;
  for (const Object& object : model_.objects) {
    if (object.plain) continue;
    const double kinematic = (object.liquid.viscosity + smoothing) / object.liquid.density;
    passes =
        Max(passes,
            static_cast<double>(RoundToInt(0.5 + 8 * kinematic * seconds / (spacing * spacing))));
    if (passes <= kMostViscosityPasses) continue;
    return absl::OutOfRangeError(absl::StrFormat(
        "\"%s\" is too thick for this spacing; lower its viscosity to %.2g Pa·s, or raise spacing",
        object.name, 0.9 * object.liquid.viscosity * kMostViscosityPasses / passes));
  }
  for (int pass = 0; pass < passes; ++pass) {
    if (pass > 0) SD_TRY(set_.RefreshGhosts(core_.velocity));
    for (Partition& part : set_) {
      ParticleSet& p = part.particles;
      part.device.Launch(
          "dfsph.forces", part.neighbors.groups(),
          ApplyForces{part.neighbors.view(), views_.Liquids(part), views_.Walls(part),
                      p[core_.velocity], static_cast<float>(seconds / passes),
                      Cast<float>(model_.gravity), static_cast<float>(LaplacianScale(model_.scale)),
                      static_cast<float>(smoothing), p[fluid_.trial_velocity]});
    }
    AcceptTrialVelocity();
  }
  return absl::OkStatus();
}

absl::Status Dfsph::SolveDivergence(double seconds) {
  const double spacing = model_.scale.spacing;
  // Deep liquid can be more than the density solve can lift. As the compression passes its limit,
  // velocities take on a share of it, at a rate too low to make water bounce after an impact.
  const double share = Clamp(compression_ / control_.Limit(scene_limit()) - 0.9, 0.0, 0.5);
  const double most_undone = 10 * scene_limit() * seconds / model_.FallTime();
  // The tolerance is on a rate too. A given rate is a larger error in velocity the deeper the
  // liquid, so it tightens beyond 25 spacings of depth; and near the limit, no more error may build
  // up.
  const double tolerance =
      0.8 * most_undone * Clamp(25 * surface_share_, 0.05, 1.0) / (1 + 16 * share);
  const double most = kMostStiffness * spacing * spacing / (seconds * seconds);
  SD_ASSIGN(const PressureResult result,
            SolvePressure(model_, views_, set_,
                          {.apply_label = "dfsph.divergence_apply",
                           .relax_label = "dfsph.divergence_relax",
                           .pressure = fluid_.pressure,
                           .impulse = seconds,
                           .tolerance = tolerance,
                           .rule = {.seconds = static_cast<float>(seconds),
                                    .most_undone = static_cast<float>(most_undone),
                                    .undone_share = static_cast<float>(share),
                                    .used = 1,
                                    .most = static_cast<float>(most),
                                    .expansion_weight = 0.5F}}));
  iterations_ += result.iterations;
  AcceptTrialVelocity();
  return absl::OkStatus();
}

absl::Status Dfsph::SolveDensity(double seconds) {
  const double most = kMostCorrectionStiffness * model_.scale.spacing * model_.scale.spacing;
  SD_ASSIGN(const PressureResult result,
            SolvePressure(model_, views_, set_,
                          {.apply_label = "dfsph.density_apply",
                           .relax_label = "dfsph.density_relax",
                           .pressure = fluid_.correction,
                           .impulse = 1 / seconds,
                           .tolerance = control_.Tolerance(scene_limit(), seconds),
                           .bounds_compression = true,
                           .rule = {.seconds = static_cast<float>(seconds),
                                    .most_undone = kMostUndone,
                                    .undone_share = 1,
                                    // All of it would keep on lifting the liquid for ever.
                                    .used = 0.9F,
                                    .most = static_cast<float>(most),
                                    .expansion_weight = 0}}));
  iterations_ += result.iterations;
  foreseen_ = result.compression;
  return absl::OkStatus();
}

absl::Status Dfsph::Move(double seconds) {
  for (Partition& part : set_) {
    ParticleSet& p = part.particles;
    part.device.Launch(
        "dfsph.move", p.owned(),
        MoveLiquid{colliders_[part.device_number].view(), model_.scale, views_.Liquids(part),
                   p[core_.id].low, p[fluid_.clearance], p[fluid_.trial_velocity], seconds,
                   p[core_.position], p[core_.velocity]});
  }
  SD_ASSIGN(const Tally escaped, set_.Collect());
  if (escaped.peak == 0) return absl::OkStatus();
  return absl::OutOfRangeError(absl::StrFormat(
      "\"%s\" reached the edge of the world, %.0f m from the origin at this spacing; catch it with "
      "a collider, or simulate fewer frames",
      model_.objects[escaped.peak - 1].name, model_.scale.world_radius()));
}

absl::Status Dfsph::CheckNotCrushed() {
  if (compression_ <= control_.Limit(scene_limit()) + kCrushed) return absl::OkStatus();
  for (Partition& part : set_) {
    ParticleSet& p = part.particles;
    part.device.Launch("dfsph.find_crushed", p.owned(),
                       FindMostCompressed{p[fluid_.compression], p[core_.object]});
  }
  SD_ASSIGN(const Tally worst, set_.Collect());
  return absl::OutOfRangeError(absl::StrFormat(
      "\"%s\" is being crushed, to %.0f%% over its density; give it a way out from between the "
      "colliders, emit it less densely, or raise solver.max_iterations",
      model_.objects[static_cast<int32_t>(worst.peak)].name, 100 * compression_));
}

void Dfsph::AcceptTrialVelocity() {
  for (Partition& part : set_) part.particles.Swap(core_.velocity, fluid_.trial_velocity);
}

}  // namespace spindrift
