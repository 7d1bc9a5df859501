#include "gpu/flip/flip_solver.h"

#include <absl/strings/str_format.h>

#include "gpu/flip/ghost_kernel.h"
#include "gpu/flip/nozzles.h"
#include "gpu/flip/particle_kernels.h"

namespace spindrift {
namespace {

bool HasUniformScale(const Collider& collider) {
  const Shape& shape = collider.shape();
  const Pose pose = shape.PoseAt(0);
  return MaxScale(pose) <= pose.min_scale * 1.001 &&
         shape.MinScaleEver() * 1.001 >= pose.min_scale && !shape.motion().Changes(-kFar, kFar);
}

}  // namespace

FlipSolver::FlipSolver(const Model& model, PartitionedSet& set, std::span<Device* const> devices,
                       const std::vector<DeviceColliders>& colliders)
    : model_(model),
      set_(set),
      devices_(devices),
      grid_(model, set, devices, colliders),
      solver_(grid_.layout, devices),
      projection_(grid_, solver_, devices, model.solver.max_iterations),
      viscosity_(grid_, solver_),
      forces_(grid_),
      momentum_(devices, set.transport()),
      colliders_are_uniform_(std::ranges::all_of(model.colliders, HasUniformScale)) {
  for (int32_t i = 0; i < std::ssize(model.objects); ++i) {
    const Object& object = model.objects[i];
    has_cloth_ |= object.material.kind == Material::Kind::kCloth;
    if (!object.is_liquid()) continue;
    layers_.resize(Max<size_t>(layers_.size(), object.layer + 1));
    Layer& layer = layers_[object.layer];
    if (const double own = object.liquid.viscosity / object.liquid.density;
        own >= layer.viscosity) {
      layer.viscosity = own;
      layer.thickest = i;
    }
    layer.thins |= object.flow.thinning_time > 0;
    layer.has_tension |= object.flow.surface_tension + object.flow.adhesion > 0;
    layer.has_vorticity |= object.flow.vorticity > 0;
    layer.lightest = Min(layer.lightest, object.liquid.density / grid_.reference_density);
    layer.densest = Max(layer.densest, object.liquid.density / grid_.reference_density);
  }
  for (Partition& part : set) change_sizes_.emplace_back(part.device);
  for (Device* device : devices) summaries_.emplace_back(*device);
  momentum_.Resize(kMomentumWords);
}

absl::Status FlipSolver::LayOut() {
  RETURN_IF_ERROR(grid_.LayOut());
  projection_.LayOut();
  return absl::OkStatus();
}

VectorOut FlipSolver::AccelerationOf(Partition& part) const {
  const auto& acceleration = model_.flip.value().acceleration;
  return acceleration ? part.particles[*acceleration] : VectorOut{};
}

void FlipSolver::SaveStartVelocities() {
  const auto& acceleration = model_.flip.value().acceleration;
  if (!acceleration) return;
  for (Partition& part : set_) part.particles.Copy(model_.core.velocity, *acceleration);
}

absl::Status FlipSolver::ApplyGravity(double seconds) {
  const auto& acceleration = model_.flip.value().acceleration;
  for (Partition& part : set_) {
    ParticleSet& p = part.particles;
    // Ghosts are exact copies, but they have no start velocity.
    part.device.Launch("flip.kick", acceleration ? p.owned() : p.all(),
                       KickParticles{grid_.ParticlesOf(part), Cast<float>(model_.gravity),
                                     static_cast<float>(seconds), AccelerationOf(part),
                                     model_.solids ? p[model_.fluid.trial_velocity] : VectorOut{}});
  }
  return acceleration ? set_.RefreshGhosts(model_.core.velocity, *acceleration) : absl::OkStatus();
}

// Without a step, only the colliders count.
absl::Status FlipSolver::MeasureLayer(int32_t number, const TimeStep* step) {
  const std::span solids = std::span(solids_).first(step == nullptr ? 0 : solids_.size());
  grid_.BeginLayer(number);
  for (GridSolids* solid : solids) RETURN_IF_ERROR(solid->BeginLayer(*step));
  RETURN_IF_ERROR(grid_.OpenFaces([&](int device) {
    In<WallBody> bodies;
    for (GridSolids* solid : solids)
      bodies = bodies.data != nullptr ? bodies : solid->WallBodiesOn(device);
    return bodies;
  }));
  for (GridSolids* solid : solids) solid->Cover();
  if (step == nullptr) {
    grid_.DepositVolume();
  } else {
    RETURN_IF_ERROR(grid_.DepositLiquid(step->seconds()));
  }
  return grid_.MeasureSurface(/*has_covers=*/!solids.empty(), /*has_velocities=*/step != nullptr);
}

absl::Status FlipSolver::Solve(const TimeStep& step) {
  solids_ = all_solids_;
  std::erase_if(solids_, [](const GridSolids* solid) { return solid->empty(); });
  for (int32_t number = 0; number < std::ssize(layers_); ++number)
    RETURN_IF_ERROR(SolveLayer(number, step));
  TraceSpray(step.seconds());
  return absl::OkStatus();
}

bool FlipSolver::IsViscous(const Layer& layer, double seconds) const {
  return layer.viscosity * seconds >= kMinViscousNumber * model_.scale.cell() * model_.scale.cell();
}

absl::Status FlipSolver::SolveLayer(int32_t number, const TimeStep& step) {
  const Layer& layer = layers_[number];
  const double seconds = step.seconds();
  RETURN_IF_ERROR(MeasureLayer(number, &step));
  const bool is_viscous = IsViscous(layer, seconds);
  const bool has_forces = is_viscous || layer.has_vorticity || layer.has_tension || model_.solids;
  if (has_forces) {
    start_velocity_.Fit(grid_.layout);
    for (const GridPart& part : grid_.layout) {
      part.device.Launch("flip.copy_velocity", part.all_cells(),
                         AddFaces{grid_.velocity[part], {}, 0, start_velocity_[part]});
    }
  }
  RETURN_IF_ERROR(ApplyForces(layer, seconds));
  RETURN_IF_ERROR(grid_.HoldShores(seconds));
  RETURN_IF_ERROR(projection_.Assemble(solids_));
  RETURN_IF_ERROR(projection_.SolveCorrection());
  RETURN_IF_ERROR(projection_.SolvePressure(solids_));
  if (is_viscous) RETURN_IF_ERROR(ApplyViscosity(layer, step));
  const bool is_held = grid_.touches_colliders() || (is_viscous && !mouths_.empty());
  Sample(has_forces ? start_velocity_ : grid_.velocity, seconds, is_viscous,
         /*sums_momentum=*/!is_held);
  if (is_viscous) HoldThickLiquid(seconds);
  // A collider or a nozzle takes up any momentum, so the error can be told only without them.
  return is_held ? absl::OkStatus() : CorrectMomentum();
}

absl::Status FlipSolver::ApplyForces(const Layer& layer, double seconds) {
  for (GridSolids* solid : solids_) RETURN_IF_ERROR(solid->AddForces());
  if (layer.has_vorticity) RETURN_IF_ERROR(forces_.ConfineVorticity(seconds));
  if (std::ranges::any_of(layers_, &Layer::has_tension))
    RETURN_IF_ERROR(forces_.MeasureSurfacePressure(seconds));
  if (layer.has_tension && layer.lightest < layer.densest)
    RETURN_IF_ERROR(forces_.ApplyInterfaceTension(seconds, layer.lightest));
  return absl::OkStatus();
}

// The first pressure has taken out what the walls and the surface hold up, or viscosity would drag
// on gravity itself and stir a still pool. The second removes the divergence that viscosity adds.
absl::Status FlipSolver::ApplyViscosity(const Layer& layer, const TimeStep& step) {
  const double seconds = step.seconds();
  projection_.ApplyPressure();
  if (layer.thins) {
    FaceValues& sheared = viscosity_.sheared();
    sheared.Fit(grid_.layout);
    const auto source_of = [&](Partition& part) {
      return UnkickedSource{Cast<float>(model_.gravity), static_cast<float>(seconds),
                            AccelerationOf(part)};
    };
    grid_.Deposit(source_of, DepositArrays::OfFaces(sheared));
    RETURN_IF_ERROR(grid_.layout.ExchangeHalos(sheared));
  }
  for (GridSolids* solid : solids_) RETURN_IF_ERROR(solid->BeginViscosity());
  FindMouths(model_, grid_.layer(), step, mouths_);
  ASSIGN_OR_RETURN(const bool has_converged, viscosity_.Apply(seconds, layer.thins, mouths_));
  if (!has_converged) {
    return absl::OutOfRangeError(absl::StrFormat(
        "\"%s\" is too thick for this spacing: its viscosity took over %d iterations to solve; "
        "lower its viscosity, or raise spacing",
        model_.objects[layer.thickest].name, kMaxViscosityIterations));
  }
  for (GridSolids* solid : solids_) RETURN_IF_ERROR(solid->TakeViscosity(viscosity_));
  if (grid_.has_surface_pressure()) grid_.surface_pressure.Clear(grid_.layout);
  return projection_.SolvePressure(solids_);
}

void FlipSolver::Sample(const FaceValues& start, double seconds, bool is_viscous,
                        bool sums_momentum) {
  const double cell = model_.scale.cell();
  const double fall_time = model_.FallTime();
  const bool has_covers = !solids_.empty();
  const auto no_slip_viscosity = static_cast<float>(
      is_viscous ? kNoSlipViscosity * cell * Sqrt(cell * model_.scale.spacing) / fall_time : 0);
  const bool only_bounces = grid_.CollidersOf(grid_.layout[0]).only_bounces;
  const SampleSettings settings = {
      static_cast<float>(seconds),
      static_cast<float>(cell),
      static_cast<float>(kSweepRadiusSpacings * (1 + kSweepRadiusVariation) / kCellSpacings),
      Cast<float>(model_.gravity),
      static_cast<float>(kSlipDecayPerFallTime * seconds / fall_time),
      has_cloth_ && motion().contact_speed > 0 ? kSlipDecayAmongContacts : kSlipDecayPerCell,
      !model_.solids && !model_.rigid && only_bounces && !sums_momentum};
  if (sums_momentum) momentum_.Clear();
  for (const GridPart& part : grid_.layout) {
    // The nodes are found in the halo too, where they are right for as far as a particle reads.
    const Out<Four> nodes = grid_.NodesOf(part);
    part.device.Launch(
        "flip.nodes", part.all_cells(),
        WriteNodes{grid_.WetCellsOf(part), grid_.fill[part], start[part], grid_.velocity[part],
                   projection_.pressure()[part], projection_.correction()[part], nodes});
    part.device.Launch(
        "flip.wall_nodes", part.all_blocks(),
        WriteWallNodes{grid_.WallsOf(part), grid_.open[part], grid_.wall_velocity[part],
                       grid_.depth[part], grid_.fill[part], grid_.MaterialsOf(part),
                       no_slip_viscosity, has_covers, model_.is_planar, nodes});
    Partition& partition = grid_.PartitionOf(part);
    ParticleSet& p = partition.particles;
    Buffer<float>& sizes = change_sizes_[part.index];
    if (sums_momentum) sizes.Reserve(p.all().end);
    const FlipParticles particles = grid_.ParticlesOf(part);
    const auto launch = [&]<bool kIsPlain>(const char* label) {
      part.device.Launch(
          label, {0, particles.cells.block_count},
          SampleGrid<kIsPlain>{grid_.WallsOf(part), particles, grid_.survey.SortBlocksOf(part),
                               set_.RangeOf(partition), nodes, grid_.CollidersOf(part), grid_.frame,
                               settings, AccelerationOf(partition), p[model_.fluid.trial_velocity],
                               p[model_.fluid.clearance], sizes,
                               sums_momentum ? momentum_.on(part.device_number) : Out<int64_t>{},
                               colliders_are_uniform_});
    };
    const FlipAttributes& columns = model_.flip.value();
    if (grid_.is_mixed() || is_viscous || sums_momentum || columns.affine || columns.acceleration) {
      launch.operator()<false>("flip.sample");
    } else {
      launch.operator()<true>("flip.sample");
    }
  }
}

absl::Status FlipSolver::CorrectMomentum() {
  for (int device = 0; device < std::ssize(devices_); ++device) {
    for (GridSolids* solid : solids_) solid->AddMomentum(device, momentum_.on(device));
  }
  RETURN_IF_ERROR(momentum_.Merge());
  RETURN_IF_ERROR(momentum_.Broadcast());
  for (const GridPart& part : grid_.layout) {
    ParticleSet& p = grid_.PartitionOf(part).particles;
    part.device.Launch(
        "flip.correct_momentum", p.owned(),
        spindrift::CorrectMomentum{grid_.ParticlesOf(part), momentum_.on(part.device_number),
                                   change_sizes_[part.index], p[model_.fluid.trial_velocity]});
  }
  return absl::OkStatus();
}

void FlipSolver::HoldThickLiquid(double seconds) {
  for (const GridPart& part : grid_.layout) {
    ParticleSet& p = grid_.PartitionOf(part).particles;
    part.device.Launch("flip.drag_films", p.owned(),
                       DragFilm{grid_.ParticlesOf(part), grid_.CollidersOf(part), model_.scale,
                                static_cast<float>(seconds), p[model_.fluid.trial_velocity],
                                p[model_.fluid.clearance]});
    for (const NozzleMouth& mouth : mouths_) {
      part.device.Launch(
          "flip.extrude", p.owned(),
          ExtrudeFromMouth{grid_.ParticlesOf(part), model_.scale, mouth,
                           static_cast<float>(seconds), p[model_.fluid.trial_velocity],
                           p[model_.fluid.clearance]});
    }
  }
}

void FlipSolver::TraceSpray(double seconds) {
  const double min_travel = kTracedTravelRatio * model_.solver.cfl * model_.scale.spacing;
  if (!(motion().top_speed * seconds > min_travel) || grid_.survey.keys().empty()) return;
  const std::span<const BlockSummary> summaries = grid_.survey.summaries();
  for (Buffer<BlockSummary>& copy : summaries_) copy.Assign(summaries);
  for (Partition& part : set_) {
    ParticleSet& p = part.particles;
    part.device.Launch(
        "flip.trace_spray", p.owned(),
        spindrift::TraceSpray{grid_.ParticlesOf(part), summaries_[part.device_number],
                              static_cast<int32_t>(summaries.size()), motion().grid_bounds,
                              model_.scale, seconds, min_travel, p[model_.fluid.trial_velocity],
                              p[model_.fluid.clearance]});
  }
}

void FlipSolver::MeasureWallFractions() {
  for (const GridPart& part : grid_.layout) {
    ParticleSet& p = grid_.PartitionOf(part).particles;
    part.device.Launch("flip.wall_fractions", p.owned(),
                       MeasureWallFraction{grid_.CollidersOf(part), model_.scale,
                                           p[model_.core.position], p[model_.fluid.wall_fraction]});
  }
}

absl::Status FlipSolver::MeasureDensity() {
  compression_ = 0;
  // The volume that the liquid has at rest.
  double cells = 0;
  for (const BlockSummary& block : grid_.survey.summaries())
    cells += block.liquid_count * double{UnitFill(model_.is_planar)};
  for (int32_t number = 0; number < std::ssize(layers_); ++number) {
    RETURN_IF_ERROR(MeasureLayer(number, nullptr));
    for (const GridPart& part : grid_.layout) {
      Partition& partition = grid_.PartitionOf(part);
      const FlipParticles particles = grid_.ParticlesOf(part);
      part.device.Launch(
          "flip.density", {0, particles.cells.block_count},
          SampleDensity{part.blocks(), particles, grid_.survey.SortBlocksOf(part),
                        set_.RangeOf(partition), grid_.volume[part], grid_.room[part],
                        static_cast<float>(grid_.reference_density),
                        partition.particles[model_.fluid.density]});
      part.device.Launch("flip.compression", part.own_cells(),
                         TallyCompression{part.blocks(), grid_.volume[part], grid_.room[part],
                                          grid_.fill[part], grid_.open[part]});
    }
    ASSIGN_OR_RETURN(const Tally tally, set_.ReduceTallies());
    const double own = static_cast<double>(tally.sum - tally.second_sum) /
                       Lanes<1>::kFractionScale / Max(cells, 1.0);
    compression_ = Max(compression_, own);
    if (own < kFlipCrushedCompression || tally.peak != 0) continue;
    return absl::OutOfRangeError(absl::StrFormat(
        "\"%s\" is being crushed, to %.0f%% over its density; give it a way out from between the "
        "colliders, or emit it less densely",
        model_.objects[layers_[number].thickest].name, 100 * own / Max(1 - own, 0.01)));
  }
  return absl::OkStatus();
}

}  // namespace spindrift
