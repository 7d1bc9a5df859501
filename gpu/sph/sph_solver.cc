#include "gpu/sph/sph_solver.h"

#include <absl/strings/str_format.h>

#include "gpu/model/tuning/sph.h"
#include "gpu/sph/compressible.h"
#include "gpu/sph/density_kernels.h"
#include "gpu/sph/flow_kernels.h"
#include "gpu/sph/force_kernels.h"
#include "gpu/sph/step_limit_kernel.h"

namespace spindrift {
namespace {

// The number of explicit viscosity steps that this many passes are equivalent to.
double EquivalentSteps(double passes) { return passes * (passes + 1) / 2; }

// A drop may go farther in a step than the bulk, but never right through the range in which its
// neighbours would see it. Only dfsph allows that, and only in a scene with nothing but liquid.
double MinSpeedFraction(const Model& model) {
  const bool frees_drops =
      model.solver.kind == SolverSettings::Kind::kDfsph && !model.solids && !model.rigid;
  return frees_drops ? Max(kMinDropSpeedFraction, model.solver.cfl / kCellSpacings) : 1;
}

// Pressure over density is summed as integer multiples of this.
double PressureQuantum(const Model& model) {
  return model.scale.spacing / kPressureQuantaPerSpacing;
}

// Surface tension, and the gap that a liquid keeps from a solid that it touches, are both
// calibrated on the lattice's own stress at a boundary. Neither allows the full relief.
bool AllowsFullRelief(const Model& model) {
  const auto forbids = [](const Object& object) {
    return object.flow.surface_tension > 0 ||
           (object.is_sorted() && (object.material.ignores & Material::kLiquidBit) == 0);
  };
  return model.solver.kind == SolverSettings::Kind::kDfsph &&
         std::ranges::none_of(model.objects, forbids) &&
         (!model.rigid || std::ranges::all_of(model.rigid->library.shapes, &BodyShape::is_small));
}

// Without the full relief, there is any only where something may float.
bool IsLatticeRelieved(const Model& model) {
  const auto [lightest, densest] = model.LiquidDensities();
  return model.lattice && (model.solids || lightest != densest || AllowsFullRelief(model));
}

LatticeView LatticeOf(const Model& model, ParticleSet& particles) {
  if (!IsLatticeRelieved(model)) return {};
  return {particles[model.lattice.value().diagonal], particles[model.lattice.value().off]};
}

}  // namespace

SphSolver::SphSolver(const Model& model, const DensityControl& control, PartitionedSet& set,
                     std::span<Device* const> devices,
                     const std::vector<DeviceColliders>& colliders)
    : model_(model),
      core_(model.core),
      fluid_(model.fluid),
      set_(set),
      colliders_(colliders),
      views_(model, devices),
      dfsph_(model, control, set, devices, views_, stats_),
      density_(devices),
      step_limits_(devices),
      runs_ahead_(set.transport().is_all_gpus() && devices[0]->runs_ahead()) {}

absl::Status SphSolver::MeasureDensity(int64_t count) {
  const Smoothing smoothing = Smoothing::For(model_.is_planar);
  const double min_response = kMinDensityResponse / (model_.scale.spacing * model_.scale.spacing);
  views_.set_walls_move(colliders_[0].view().travel > 0);
  for (Partition& part : set_) {
    ParticleSet& p = part.particles;
    part.device.Launch("liquid.walls", p.owned(),
                       SampleWalls{colliders_[part.device_number].view(), model_.scale,
                                   p[core_.position], views_.Walls(part),
                                   smoothing.layer / smoothing.lattice_sum, views_.Planes(part)});
    part.device.Launch(
        "liquid.density", part.neighbors.groups(),
        SumDensity{views_.Neighbors(part),
                   views_.Liquids(part),
                   views_.Walls(part),
                   smoothing,
                   views_.gradient_scale(),
                   static_cast<float>(min_response),
                   p[fluid_.density],
                   p[fluid_.compression],
                   p[fluid_.compliance],
                   model_.step ? p[model_.step->wall_weight] : Out<float>{},
                   views_.DensityGradient(part),
                   {LatticeOf(model_, p), AllowsFullRelief(model_) ? kFullRelief : kInteriorRelief,
                    p[fluid_.pressure], static_cast<float>(model_.scale.spacing),
                    static_cast<float>(smoothing.SurfaceSlope() / model_.scale.spacing),
                    model_.is_planar}});
  }
  density_.Take();
  if (runs_ahead_) StartStepLimits(/*is_exact=*/false);
  ASSIGN_OR_RETURN(const Tally tally, set_.transport().ReduceTallies(density_));
  stats_ = {count, MeanFraction(tally.sum, count), MeanFraction(tally.second_sum, count)};
  return absl::OkStatus();
}

void SphSolver::StartStepLimits(bool is_exact) {
  const double min_speed_fraction = is_exact ? 1 : MinSpeedFraction(model_);
  const double quantum = PressureQuantum(model_);
  for (Partition& part : set_) {
    ParticleSet& p = part.particles;
    part.device.Launch(
        "liquid.pace", part.neighbors.groups(),
        TallyStepLimits{views_.Neighbors(part), p[core_.velocity], views_.Liquids(part),
                        p[fluid_.pressure], p[fluid_.compression], p[fluid_.wall_fraction],
                        static_cast<float>(1 / quantum), static_cast<float>(min_speed_fraction)});
  }
  step_limits_.Take();
}

absl::StatusOr<SphSolver::StepLimits> SphSolver::MeasureStepLimits(bool is_exact) {
  if (!step_limits_.is_pending()) StartStepLimits(is_exact);
  ASSIGN_OR_RETURN(const Tally tally, set_.transport().ReduceTallies(step_limits_));
  const double mean_pressure_over_density = static_cast<double>(Max<int64_t>(tally.sum, 1)) *
                                            PressureQuantum(model_) /
                                            static_cast<double>(Max<int64_t>(stats_.count, 1));
  const Peak fastest = Peak::Of(tally);
  return StepLimits{Sqrt(fastest.size), fastest.owner,
                    model_.solver.kind == SolverSettings::Kind::kDfsph
                        ? dfsph_.MaxStep(mean_pressure_over_density)
                        : kFar};
}

absl::Status SphSolver::ApplyForces(double seconds) {
  RETURN_IF_ERROR(ApplyFlow(seconds));
  if (IsLatticeRelieved(model_))
    RETURN_IF_ERROR(
        set_.RefreshGhosts(model_.lattice.value().diagonal, model_.lattice.value().off));
  return ApplyGravityAndViscosity(seconds);
}

absl::Status SphSolver::ApplyFlow(double seconds) {
  if (!model_.flow) return absl::OkStatus();
  const FlowAttributes& columns = *model_.flow;
  const Smoothing smoothing = Smoothing::For(model_.is_planar);
  const auto view_of = [&](Partition& part) {
    ParticleSet& p = part.particles;
    return FlowView{views_.Neighbors(part),
                    views_.Liquids(part),
                    views_.Flows(part),
                    views_.gradient_scale(),
                    static_cast<float>(model_.scale.spacing),
                    p[columns.viscosity],
                    p[columns.vorticity],
                    p[columns.vorticity_magnitude],
                    p[columns.tension],
                    views_.Walls(part)};
  };
  for (Partition& part : set_) {
    part.device.Launch("liquid.measure_flow", part.neighbors.groups(),
                       MeasureFlow{view_of(part), part.particles[core_.velocity],
                                   static_cast<float>(smoothing.SurfaceSlope())});
  }
  RETURN_IF_ERROR(
      set_.RefreshGhosts(columns.viscosity, columns.vorticity_magnitude, columns.tension));
  for (Partition& part : set_) {
    part.device.Launch(
        "liquid.apply_flow", part.neighbors.groups(),
        spindrift::ApplyFlow{
            view_of(part), static_cast<float>(smoothing.layer / smoothing.lattice_sum),
            static_cast<float>(seconds), part.particles[core_.velocity],
            model_.step ? part.particles[model_.step->start_velocity] : VectorOut{}});
  }
  return set_.RefreshGhosts(core_.velocity);
}

// This is Runge-Kutta-Legendre super-time-stepping (Meyer, Balsara and Aslam 2014), so the number
// of passes grows only with the square root of the viscosity.
absl::Status SphSolver::ApplyGravityAndViscosity(double seconds) {
  const double spacing = model_.scale.spacing;
  const double min_density = model_.LiquidDensities().first;
  const double smoothing =
      model_.solver.velocity_smoothing * min_density * spacing * spacing / model_.FallTime();
  int passes = 1;
  for (const Object& object : model_.objects) {
    if (!object.is_liquid()) continue;
    const double needed = kViscousStabilityFactor * (object.liquid.viscosity + smoothing) /
                          object.liquid.density * seconds / (spacing * spacing);
    if (needed > EquivalentSteps(kMaxViscosityPasses)) {
      return absl::OutOfRangeError(absl::StrFormat(
          "\"%s\" is too thick for this spacing; lower its viscosity to %.2g Pa·s, or raise "
          "spacing",
          object.name,
          0.9 * object.liquid.viscosity * EquivalentSteps(kMaxViscosityPasses) / needed));
    }
    while (EquivalentSteps(passes) < needed) ++passes;
  }
  const double pass_seconds = seconds / EquivalentSteps(passes);
  // The lattice's correction may use what the thickest liquid leaves of a pass's stable viscosity.
  double spare_viscosity = kFar;
  for (const Object& object : model_.objects) {
    if (!object.is_liquid()) continue;
    spare_viscosity = Min(spare_viscosity, object.liquid.density * spacing * spacing /
                                                   (kViscousStabilityFactor * pass_seconds) -
                                               object.liquid.viscosity - smoothing);
  }
  for (int pass = 0; pass < passes; ++pass) {
    if (pass > 0) RETURN_IF_ERROR(set_.RefreshGhosts(core_.velocity));
    for (Partition& part : set_) {
      ParticleSet& p = part.particles;
      part.device.Launch(
          "liquid.forces", part.neighbors.groups(),
          spindrift::ApplyForces{
              views_.Neighbors(part), views_.Liquids(part), views_.Walls(part), p[core_.velocity],
              static_cast<float>(pass_seconds), Cast<float>(model_.gravity),
              static_cast<float>(Smoothing::For(model_.is_planar).LaplacianScale(model_.scale)),
              static_cast<float>(smoothing), model_.flow ? p[model_.flow->viscosity] : Out<float>{},
              static_cast<float>(pass / (pass + 1.0)), p[fluid_.trial_velocity],
              LatticeOf(model_, p), views_.gradient_scale(), static_cast<float>(spare_viscosity)});
      p.Swap(core_.velocity, fluid_.trial_velocity);
    }
    set_.EndRound();
  }
  return absl::OkStatus();
}

absl::Status SphSolver::SolvePressure(double seconds) {
  if (model_.solver.kind == SolverSettings::Kind::kDfsph) return dfsph_.Solve(seconds);
  const auto solve = model_.solver.kind == SolverSettings::Kind::kPbf ? SolvePbf : SolveWcsph;
  ASSIGN_OR_RETURN(const int passes, solve(model_, views_, set_, seconds));
  passes_ += passes;
  return absl::OkStatus();
}

absl::Status SphSolver::CheckNotCrushed() {
  if (!dfsph_.IsOverLimit(kCrushedCompression)) return absl::OkStatus();
  for (Partition& part : set_) {
    ParticleSet& p = part.particles;
    part.device.Launch("liquid.find_crushed", p.owned(),
                       FindMostCompressed{p[fluid_.compression], p[core_.object]});
  }
  ASSIGN_OR_RETURN(const Tally worst, set_.ReduceTallies());
  return absl::OutOfRangeError(absl::StrFormat(
      "\"%s\" is being crushed, to %.0f%% over its density; give it a way out from between the "
      "colliders, emit it less densely, or raise solver.%s",
      model_.objects[Peak::Of(worst).owner].name, 100 * compression(),
      model_.solver.kind == SolverSettings::Kind::kDfsph ? "max_iterations" : "sound_speed"));
}

}  // namespace spindrift
