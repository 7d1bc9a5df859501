#include "gpu/flip/liquid_grid.h"

#include <numbers>

#include "gpu/flip/drain_kernel.h"
#include "gpu/flip/shore_kernels.h"
#include "gpu/flip/spin_kernel.h"
#include "gpu/flip/surface_kernels.h"
#include "gpu/grid/block_kernels.h"

namespace spindrift {
namespace {

std::vector<int> DeviceNumbersOf(const PartitionedSet& set) {
  std::vector<int> numbers;
  for (const Partition& part : set) numbers.push_back(part.device_number);
  return numbers;
}

bool HasTension(const Model& model) {
  return std::ranges::any_of(model.objects, [](const Object& object) {
    return object.flow.surface_tension + object.flow.adhesion > 0;
  });
}

// The normal that a calm surface is taken to have where a wall hides it. It is against gravity, and
// shrinks to zero as surface tension takes over the shaping of the surface within a cell.
Vec3f SurfaceNormalOf(const Model& model) {
  const double cell = model.scale.cell();
  double capillary = 0;
  for (const Object& object : model.objects) {
    if (object.is_liquid())
      capillary =
          Max(capillary, object.flow.surface_tension / (object.liquid.density * cell * cell));
  }
  return Cast<float>(-model.gravity / Max(Length(model.gravity) + capillary, 1e-30));
}

bool HasThickLiquid(const Model& model) {
  return std::ranges::any_of(model.objects, [&](const Object& object) {
    return object.is_liquid() &&
           IsThick(object.liquid.viscosity / object.liquid.density, model.scale.spacing);
  });
}

bool HasMovingWalls(const Model& model) {
  return model.rigid || model.solids ||
         std::ranges::any_of(model.colliders, [](const Collider& collider) {
           return collider.shape().motion().Changes(-kFar, kFar) ||
                  collider.shape().deformation() != nullptr;
         });
}

// The substeps feel the liquid as a constant force, which a light strand outruns in a long step.
bool IsLightStrand(const Object& object, double reference_density, double spacing) {
  if (object.material.kind != Material::Kind::kStrands) return false;
  const double thickness = object.structure->thickness;
  return object.material.mass <
         reference_density * std::numbers::pi / 4 * thickness * thickness * spacing;
}

FlipMaterial FlipMaterialOf(const Object& object, double reference_density, double spacing) {
  if (!object.is_liquid()) {
    return {
        .layer = FlipMaterial::kNoLayer,
        .density = 1,
        .makes_contacts = object.is_sorted() && (object.material.makes_liquid_contacts() ||
                                                 IsLightStrand(object, reference_density, spacing))
                              ? 1
                              : 0};
  }
  const auto relative = [&](double value) { return static_cast<float>(value / reference_density); };
  const Flow& flow = object.flow;
  return {object.layer,
          relative(object.liquid.density),
          relative(object.liquid.viscosity),
          relative(flow.surface_tension),
          relative(flow.adhesion),
          flow.vorticity,
          flow.thinning_time,
          flow.thinning_index};
}

}  // namespace

LiquidGrid::LiquidGrid(const Model& model, PartitionedSet& set, std::span<Device* const> devices,
                       const std::vector<DeviceColliders>& colliders)
    : frame{model.scale, model.is_planar},
      reference_density(model.LiquidDensities().second),
      layout(devices, DeviceNumbersOf(set), set.transport()),
      // The curvature is taken from a blurred fill, and solids weigh on cells from farther off.
      survey(set, model.scale, model.is_planar, /*is_wide=*/HasTension(model) || model.solids),
      model_(model),
      set_(set),
      colliders_(colliders),
      has_moving_walls_(HasMovingWalls(model)),
      has_tension_(HasTension(model)),
      fits_spin_(!model.flip.value().affine && HasThickLiquid(model)),
      up_(SurfaceNormalOf(model)),
      walls_(layout, colliders, frame, has_moving_walls_),
      touching_(devices) {
  std::vector<FlipMaterial> materials;
  materials.reserve(model.objects.size());
  for (const Object& object : model.objects)
    materials.push_back(FlipMaterialOf(object, reference_density, model.scale.spacing));
  for (Device* device : devices) materials_.emplace_back(*device, materials);
  for (const GridPart& part : layout) scratch_.emplace_back(part.device);
  only_object_ = static_cast<int32_t>(std::ranges::find_if(model.objects, &Object::is_liquid) -
                                      model.objects.begin());
  is_mixed_ = std::ranges::count_if(model.objects, &Object::is_sorted) > 1;
  has_densities_ = model.LiquidDensities().first < reference_density;
  const FlipMaterial& first = materials[only_object_];
  has_cell_objects_ = std::ranges::any_of(materials, [&](const FlipMaterial& other) {
    const auto properties = [](const FlipMaterial& m) {
      return std::array{m.viscosity, m.tension,       m.adhesion,
                        m.vorticity, m.thinning_time, m.thinning_index};
    };
    return other.layer != FlipMaterial::kNoLayer && properties(other) != properties(first);
  });
}

FlipParticles LiquidGrid::ParticlesOf(Partition& partition) const {
  ParticleSet& p = partition.particles;
  const FlipAttributes& columns = model_.flip.value();
  FlipParticles particles = {.cells = partition.neighbors.cells(),
                             .position = p[model_.core.position],
                             .velocity = p[model_.core.velocity],
                             .word = p[columns.word],
                             .object = p[model_.core.object],
                             .materials = materials_[partition.device_number],
                             .layer = layer_,
                             .is_mixed = is_mixed_,
                             .is_planar = frame.is_planar,
                             .only_object = only_object_};
  for (int axis = 0; columns.affine && axis < 3; ++axis)
    particles.affine[axis] = p[(*columns.affine)[axis]];
  if (fits_spin_) particles.spin = p[model_.fluid.trial_velocity];
  return particles;
}

WallsView LiquidGrid::WallsOf(const GridPart& part) {
  WallsView view = walls_.ViewOf(part);
  view.sides = sides[part];
  return view;
}

DepositTargets LiquidGrid::TargetsOf(const DepositArrays& arrays, const GridPart& part) const {
  DepositTargets targets;
  for (int kind = 0; kind < kNodeKinds; ++kind) {
    if (arrays.weights[kind] != nullptr) targets.weights[kind] = (*arrays.weights[kind])[part];
    if (arrays.means[kind] != nullptr) targets.means[kind] = (*arrays.means[kind])[part];
  }
  return targets;
}

Out<Four> LiquidGrid::NodesOf(const GridPart& part) {
  constexpr int32_t kFloatsPerBlock = 3 * kBlockCells * 4;
  Buffer<float>& nodes = scratch_[part.index];
  nodes.Reserve(int64_t{part.slots()} * kFloatsPerBlock);
  part.device.Launch("grid.clear", {0, kFloatsPerBlock}, ClearCells{nodes});
  return {reinterpret_cast<Four*>(nodes.data())};
}

absl::Status LiquidGrid::LayOut() {
  RETURN_IF_ERROR(survey.Update([&](Partition& partition) { return ParticlesOf(partition); }));
  layout.Distribute(survey.keys(), cuts());
  survey.LinkToSort(layout);
  sides.Fit(layout);
  for (FaceValues* faces : {&open, &velocity}) faces->Fit(layout);
  for (CellValues* values : {&room, &volume, &fill, &depth}) values->Fit(layout);
  if (has_moving_walls_) wall_velocity.Fit(layout);
  if (has_densities_) density.Fit(layout);
  if (has_cell_objects_) objects_.Fit(layout);
  if (model_.rigid) {
    body_fraction.Fit(layout);
    body.Fit(layout);
  }
  return absl::OkStatus();
}

void LiquidGrid::BeginLayer(int32_t number) {
  layer_ = number;
  for (const Object& object : model_.objects) {
    if (object.is_liquid() && object.layer == number)
      ignored_groups_ = object.material.ignores & (Material::kLiquidBit - 1);
  }
  walls_.Update();
}

absl::Status LiquidGrid::OpenFaces(absl::FunctionRef<In<WallBody>(int device)> bodies) {
  for (const GridPart& part : layout) {
    Buffer<float>& scratch = scratch_[part.index];
    scratch.Reserve(int64_t{part.slots()} * kBlockCells * sizeof(CellWitnesses) / sizeof(float));
    const Out<CellWitnesses> witnesses = {reinterpret_cast<CellWitnesses*>(scratch.data())};
    part.device.Launch(
        "flip.witnesses", part.all_blocks(),
        FindWitnesses{WallsOf(part), ParticlesOf(part), survey.SortBlocksOf(part), witnesses});
    part.device.Launch("flip.sides", part.own_blocks(),
                       ChooseSides{WallsOf(part), witnesses, sides[part]});
  }
  RETURN_IF_ERROR(layout.ExchangeHalos(sides));
  for (const GridPart& part : layout) {
    part.device.Launch(
        "grid.open_faces", part.own_blocks(),
        spindrift::OpenFaces{WallsOf(part), CollidersOf(part), bodies(part.device_number), frame,
                             up_, open[part], wall_velocity[part], body_fraction[part], body[part],
                             room[part], depth[part]});
  }
  return absl::OkStatus();
}

absl::Status LiquidGrid::FitSpin(Attribute<Vec3f> values, double scale) {
  for (Partition& part : set_) {
    const FlipParticles particles = ParticlesOf(part);
    part.device.Launch("flip.fit_spin", {0, particles.cells.block_count},
                       spindrift::FitSpin{particles, set_.RangeOf(part), part.particles[values],
                                          static_cast<float>(scale)});
  }
  const auto& affine = model_.flip.value().affine;
  return affine ? set_.RefreshGhosts((*affine)[0], (*affine)[1], (*affine)[2])
                : set_.RefreshGhosts(model_.fluid.trial_velocity);
}

absl::Status LiquidGrid::DepositLiquid(double seconds) {
  const FlipAttributes& columns = model_.flip.value();
  if (fits_spin_) RETURN_IF_ERROR(FitSpin(model_.core.velocity, 1));
  if (columns.affine && columns.acceleration)
    RETURN_IF_ERROR(FitSpin(*columns.acceleration, seconds));
  DepositArrays arrays = DepositArrays::OfFaces(velocity);
  arrays.weights[kCentres] = &volume;
  arrays.means[kCentres] = &density;
  if (columns.affine || fits_spin_) {
    Deposit([](Partition&) { return LiquidSource<true>{}; }, arrays);
  } else {
    Deposit([](Partition&) { return LiquidSource<false>{}; }, arrays);
  }
  for (const GridPart& part : layout) {
    if (!has_cell_objects_) break;
    part.device.Launch("flip.objects", part.own_cells(),
                       FindCellObjects{part.blocks(), ParticlesOf(part), survey.SortBlocksOf(part),
                                       volume[part], objects_[part]});
  }
  return absl::OkStatus();
}

void LiquidGrid::DepositVolume() {
  DepositArrays arrays = {};
  arrays.weights[kCentres] = &volume;
  Deposit([](Partition&) { return VolumeSource{}; }, arrays);
}

absl::Status LiquidGrid::MeasureSurface(bool has_covers, bool has_velocities) {
  for (const GridPart& part : layout) {
    part.device.Launch("flip.fill", part.own_cells(),
                       MeasureFill{volume[part], room[part], fill[part], depth[part]});
    if (!has_velocities || has_tension_) continue;
    part.device.Launch("flip.level_over_slopes", part.own_blocks(),
                       LevelOverSlopes{WallsOf(part), up_, fill[part], depth[part]});
  }
  RETURN_IF_ERROR(has_velocities
                      ? layout.ExchangeHalos(depth, fill, volume, room, open, wall_velocity,
                                             body_fraction, body, velocity, density, objects_)
                      : layout.ExchangeHalos(depth, fill, volume, room, open));
  if (has_covers) RETURN_IF_ERROR(layout.ExchangeHalos(sides));
  for (const GridPart& part : layout) {
    part.device.Launch("flip.extend_surface", part.own_blocks(),
                       ExtendSurface{WallsOf(part), open[part], up_, has_covers, frame.is_planar,
                                     fill[part], depth[part]});
    if (CollidersOf(part).wall_count == std::ssize(model_.colliders)) continue;
    part.device.Launch("flip.drains", part.own_blocks(),
                       OpenDrains{WallsOf(part), CollidersOf(part), frame, depth[part]});
  }
  touching_.Take();
  return layout.ExchangeHalos(depth, fill);
}

absl::Status LiquidGrid::HoldShores(double seconds) {
  ASSIGN_OR_RETURN(const Tally tally, set_.transport().ReduceTallies(touching_));
  touches_colliders_ = tally.sum > 0;
  has_shores_ = tally.second_sum > 0;
  if (!has_shores_) return absl::OkStatus();
  surface_pressure.Fit(layout);
  is_wedge_.Fit(layout);
  for (const GridPart& part : layout) {
    part.device.Launch(
        "flip.find_wedges", part.own_blocks(),
        FindWedges{WallsOf(part), up_, static_cast<float>(Length(model_.gravity) * seconds),
                   fill[part], depth[part], density[part], surface_pressure[part],
                   is_wedge_[part]});
    part.device.Launch(
        "flip.wet_wedges", part.own_cells(),
        WetWedges{is_wedge_[part], room[part], volume[part], fill[part], depth[part]});
  }
  return layout.ExchangeHalos(surface_pressure, volume, fill, depth);
}

}  // namespace spindrift
