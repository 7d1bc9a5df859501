#include "gpu/coupling/grid_bodies.h"

#include "gpu/coupling/body_wall_kernel.h"
#include "gpu/coupling/floor_lift_kernel.h"
#include "gpu/coupling/waterline_kernels.h"
#include "gpu/device/interrupt.h"
#include "gpu/model/rigid/principal_box.h"

namespace spindrift {
namespace {

bool IsMadeOfPlates(const BodyShapeLibrary& library, const BodyShape& shape, double cell) {
  double all = 0, plates = 0;
  for (int32_t i = shape.first_piece; i < shape.end_piece; ++i) {
    const double thickness = 2 * library.pieces[i].inner_radius;
    const PrincipalBox box =
        PrincipalBoxOf(library, {.first_piece = i, .end_piece = i + 1, .inertia = shape.inertia});
    const double volume = box.length * box.width * thickness;
    all += volume;
    if (thickness < kMaxPlateCells * cell && box.width >= kMinPlateAspect * thickness)
      plates += volume;
  }
  return plates > kMinPlateShare * all;
}

BodyFit FitOf(const BodyShapeLibrary& library, const BodyShape& shape, double cell) {
  if (shape.is_small != 0) return BodyFit::kSmall;
  const PrincipalBox box = PrincipalBoxOf(library, shape);
  if (box.width < kMinThinBodyWidth * cell) return BodyFit::kThick;
  return shape.volume < kThinBodyCells * cell * box.length * box.width ||
                 IsMadeOfPlates(library, shape, cell)
             ? BodyFit::kThin
             : BodyFit::kThick;
}

}  // namespace

GridBodies::GridBodies(const Model& model, LiquidGrid& grid, RigidSolver& rigid,
                       ParticleSet& body_particles, std::span<Device* const> devices)
    : model_(model),
      grid_(grid),
      rigid_(rigid),
      tables_(rigid.tables()),
      body_particles_(body_particles),
      devices_(devices),
      fits_(*devices[0]),
      start_(*devices[0]),
      bodies_(devices, grid.layout.transport()),
      walls_(devices, grid.layout.transport()),
      sums_(devices, grid.layout.transport()) {
  const BodyShapeLibrary& library = model.rigid->library;
  std::vector<BodyFit> fits;
  for (const BodyShape& shape : library.shapes) {
    PollInterrupt();
    const BodyFit fit = fits.emplace_back(FitOf(library, shape, model.scale.cell()));
    has_thin_ |=
        fit == BodyFit::kThin || 2 * shape.inner_radius < kMinCoveringCells * model.scale.cell();
  }
  fits_.Assign(fits);
  for (const GridPart& part : grid.layout) parts_.emplace_back(part.device);
}

float GridBodies::unit_mass() const {
  const double cell = model_.scale.cell();
  // A planar scene's particles are one spacing thick.
  return static_cast<float>(grid_.reference_density * cell * cell *
                            (model_.is_planar ? model_.scale.spacing : cell));
}

float GridBodies::gravity() const {
  return static_cast<float>(Max(Length(model_.gravity), kEarthGravity));
}

GridBodyView GridBodies::ViewOn(int device) {
  GridBodyView view = {tables_.ViewOn(device), tables_.TreeOn(device), tables_.swept.on(device),
                       bodies_.on(device), grid_.frame};
  if (device == 0 && start_.is_valid) {
    view.view.bodies = start_.bodies;
    view.tree = {start_.nodes, start_.leaves, BoxTree::FirstLeafFor(tables_.proxy_count)};
    view.swept = start_.swept;
  }
  return view;
}

void GridBodies::KeepStartPoses() {
  tables_.bodies.CopyTo(start_.bodies);
  tables_.swept.CopyTo(start_.swept);
  tables_.nodes.CopyTo(start_.nodes);
  tables_.leaves.CopyTo(start_.leaves);
  start_.is_valid = true;
}

BodyFaces GridBodies::FacesOf(const GridPart& part) {
  return {part.blocks(),
          grid_.frame,
          parts_[part.index].is_near,
          bodies_.on(part.device_number),
          grid_.open[part],
          grid_.wall_velocity[part],
          grid_.body_fraction[part],
          grid_.body[part]};
}

CarriedColumns GridBodies::carried() {
  const FlipAttributes& columns = model_.flip.value();
  const FlipAttributes::OfBodies& own = columns.bodies.value();
  ParticleSet& p = body_particles_;
  return {p[columns.word], p[own.support_force], p[own.support_torque], p[own.surplus_momentum]};
}

absl::Status GridBodies::Load() {
  start_.is_valid = false;
  bodies_.Resize(tables_.count);
  walls_.Resize(tables_.count);
  sums_.Resize(int64_t{tables_.count} * kBodySumWords);
  devices_[0]->Launch("coupling.load_bodies", bodies(),
                      LoadGridBodies{tables_.ViewOn(0), fits_, carried(), unit_mass(),
                                     unit_mass() / static_cast<float>(grid_.reference_density),
                                     seconds_, model_.scale.cell(), up(), bodies_.on(0)});
  RETURN_IF_ERROR(bodies_.Broadcast());
  return tables_.Broadcast();
}

absl::Status GridBodies::BeginLayer(const TimeStep& step) {
  seconds_ = static_cast<float>(step.seconds());
  if (grid_.layer() == 0) RETURN_IF_ERROR(Load());
  for (int device = 0; device < std::ssize(devices_); ++device)
    devices_[device]->Launch("coupling.list_bodies", bodies(),
                             ListWallBodies{bodies_.on(device), walls_.on(device)});
  for (const GridPart& part : grid_.layout) {
    Buffer<int32_t>& is_near = parts_[part.index].is_near;
    is_near.Reserve(part.slots());
    part.device.Launch("coupling.body_walls", part.all_blocks(),
                       AddBodyWalls{ViewOn(part.device_number), grid_.ignored_groups(),
                                    grid_.WallsOf(part), is_near});
  }
  return absl::OkStatus();
}

void GridBodies::Cover() {
  for (const GridPart& part : grid_.layout) {
    part.device.Launch(
        "coupling.cover_bodies", part.own_blocks(),
        CoverByBodies{ViewOn(part.device_number), grid_.ignored_groups(), FacesOf(part),
                      grid_.WallsOf(part), Cast<float>(up()), grid_.room[part], grid_.sides[part]});
  }
}

template <class KernelOf>
absl::Status GridBodies::Sum(const char* label, const KernelOf& kernel_of) {
  sums_.Clear();
  for (const GridPart& part : grid_.layout)
    part.device.Launch(label, part.own_blocks(), kernel_of(part));
  RETURN_IF_ERROR(sums_.Merge());
  return sums_.Broadcast();
}

void GridBodies::Update(UpdateGridBodies::Stage stage) {
  for (int device = 0; device < std::ssize(devices_); ++device)
    devices_[device]->Launch("coupling.update_bodies", bodies(),
                             UpdateGridBodies{stage, sums_.on(device), bodies_.on(device)});
  for (const GridPart& part : grid_.layout)
    part.device.Launch("coupling.move_walls", part.all_blocks(), MoveBodyWalls{FacesOf(part)});
}

absl::Status GridBodies::LevelWithSurface() {
  RETURN_IF_ERROR(Sum("coupling.sum_waterline", [&](const GridPart& part) {
    return SumWaterline{FacesOf(part), grid_.sides[part], grid_.depth[part], up(),
                        sums_.on(part.device_number)};
  }));
  for (int device = 0; device < std::ssize(devices_); ++device)
    devices_[device]->Launch("coupling.waterline", bodies(),
                             StoreWaterline{sums_.on(device), bodies_.on(device)});
  RETURN_IF_ERROR(Sum("coupling.level", [&](const GridPart& part) {
    return LevelAtWaterline{ViewOn(part.device_number),
                            grid_.ignored_groups(),
                            FacesOf(part),
                            grid_.sides[part],
                            grid_.volume[part],
                            grid_.room[part],
                            grid_.density[part],
                            up(),
                            static_cast<float>(Length(model_.gravity)) * seconds_,
                            grid_.fill[part],
                            grid_.depth[part],
                            sums_.on(part.device_number)};
  }));
  Update(UpdateGridBodies::Stage::kBuoyancy);
  return grid_.layout.ExchangeHalos(grid_.depth, grid_.fill);
}

absl::Status GridBodies::AddForces() {
  if (model_.gravity == Vec3d{}) return absl::OkStatus();
  RETURN_IF_ERROR(LevelWithSurface());
  RETURN_IF_ERROR(Sum("coupling.floor_lift", [&](const GridPart& part) {
    return SumFloorLift{ViewOn(part.device_number),
                        grid_.ignored_groups(),
                        FacesOf(part),
                        grid_.WallsOf(part),
                        grid_.depth[part],
                        grid_.fill[part],
                        grid_.density[part],
                        fall(),
                        sums_.on(part.device_number)};
  }));
  Update(UpdateGridBodies::Stage::kBuoyancy);
  if (!has_thin_) return absl::OkStatus();
  RETURN_IF_ERROR(Sum("coupling.hidden_weight", [&](const GridPart& part) {
    return SumHiddenWeight{
        FacesOf(part), grid_.sides[part],           grid_.depth[part], grid_.density[part],
        fall(),        sums_.on(part.device_number)};
  }));
  Update(UpdateGridBodies::Stage::kHiddenWeight);
  return absl::OkStatus();
}

absl::Status GridBodies::SumPressure(const CellValues& pressure) {
  return Sum("coupling.sum_pressure", [&](const GridPart& part) {
    return SumPressureOnBodies{FacesOf(part), pressure[part], grid_.depth[part],
                               sums_.on(part.device_number)};
  });
}

absl::Status GridBodies::AddResponse(const CellValues& pressure, const CellValues& diagonal,
                                     CellValues& outflow) {
  RETURN_IF_ERROR(SumPressure(pressure));
  for (const GridPart& part : grid_.layout) {
    part.device.Launch("coupling.respond", part.own_blocks(),
                       AddBodyResponse{FacesOf(part), sums_.on(part.device_number), diagonal[part],
                                       outflow[part]});
  }
  return absl::OkStatus();
}

absl::Status GridBodies::TakePressure(const CellValues& pressure) {
  RETURN_IF_ERROR(SumPressure(pressure));
  Update(UpdateGridBodies::Stage::kPressure);
  return absl::OkStatus();
}

absl::Status GridBodies::BeginViscosity() {
  Update(UpdateGridBodies::Stage::kBeforeViscosity);
  return absl::OkStatus();
}

absl::Status GridBodies::TakeViscosity(Viscosity& viscosity) {
  viscosity.MeasureWallForces();
  RETURN_IF_ERROR(Sum("coupling.sum_drag", [&](const GridPart& part) {
    return SumDragOnBodies{FacesOf(part), viscosity.wall_forces()[part],
                           viscosity.stiffness()[part], sums_.on(part.device_number)};
  }));
  Update(UpdateGridBodies::Stage::kViscosity);
  return absl::OkStatus();
}

void GridBodies::AddMomentum(int device, Out<int64_t> momentum) {
  // Every device of every rank has the same bodies, and they must be counted once.
  if (device != 0 || !grid_.layout.transport().is_root()) return;
  devices_[0]->Launch("coupling.body_momentum", bodies(),
                      SumBodyMomentum{bodies_.on(0), 1 / UnitFill(model_.is_planar), momentum});
}

void GridBodies::HandBack() {
  if (empty()) return;
  devices_[0]->Launch(
      "coupling.hand_back", bodies(),
      HandBackBodies{bodies_.on(0), carried(), unit_mass(), seconds_, gravity(),
                     tables_.bodies.on(0), tables_.velocities.on(0), rigid_.body_states()});
}

absl::Status GridBodies::SweepLiquid() {
  if (empty()) return absl::OkStatus();
  devices_[0]->Launch("coupling.read_moved", bodies(),
                      ReadMovedBodies{ViewOn(0).view, rigid_.columns(), carried(), unit_mass(),
                                      seconds_, gravity(), bodies_.on(0)});
  RETURN_IF_ERROR(bodies_.Broadcast());
  sums_.Clear();
  for (const GridPart& part : grid_.layout) {
    Partition& partition = grid_.PartitionOf(part);
    Part& own = parts_[part.index];
    const int64_t zero[] = {0};
    own.hit_count.Assign(zero);
    own.hits.Reserve(partition.particles.owned_count());
    const FlipParticles particles = grid_.ParticlesOf(part);
    part.device.Launch("coupling.sweep", {0, particles.cells.block_count},
                       SweepAgainstBodies{ViewOn(part.device_number),
                                          particles,
                                          grid_.RangeOf(part),
                                          seconds_,
                                          partition.particles[model_.fluid.trial_velocity],
                                          {own.hit_count, own.hits},
                                          sums_.on(part.device_number)});
  }
  RETURN_IF_ERROR(sums_.Merge());
  RETURN_IF_ERROR(sums_.Broadcast());
  for (const GridPart& part : grid_.layout) {
    ParticleSet& p = grid_.PartitionOf(part).particles;
    const Part& own = parts_[part.index];
    part.device.Launch("coupling.stop_spray", {0, p.owned_count()},
                       ApplyHitsToParticles{own.hit_count, own.hits, sums_.on(part.device_number),
                                            p[model_.core.velocity]});
  }
  devices_[0]->Launch("coupling.push_by_spray", bodies(),
                      ApplyHitsToBodies{bodies_.on(0), sums_.on(0), rigid_.columns()});
  return absl::OkStatus();
}

}  // namespace spindrift
