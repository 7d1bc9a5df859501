#include "gpu/coupling/immersion.h"

#include <numbers>

#include "gpu/device/interrupt.h"

namespace spindrift {
namespace {

double MeanStrandLength(const Structure& structure) {
  double total = 0;
  for (const Structure::Link& link : structure.links) total += structure.LengthOf(link);
  // Each strand has one vertex more than it has links.
  return total / static_cast<double>(structure.size() - std::ssize(structure.links));
}

ImmersionMaterial ImmersionMaterialOf(const Model& model, const Object& object) {
  using Kind = ImmersionMaterial::Kind;
  const Material& material = object.material;
  ImmersionMaterial own{.bits = material.bits, .ignores = material.ignores};
  if (object.is_liquid()) {
    own.kind = Kind::kLiquid;
    own.relative_density =
        static_cast<float>(object.liquid.density / model.LiquidDensities().second);
    own.viscosity = object.liquid.viscosity;
  } else if ((material.ignores & Material::kLiquidBit) == 0) {
    // It meets the liquid through contacts, or is a rigid body, whose shape decides.
  } else if (material.kind == Material::Kind::kGrains) {
    own.kind = Kind::kGrains;
    own.mass = material.mass;
    own.shape = ImmersedGrainShape(model.scale.spacing);
  } else if (material.kind == Material::Kind::kStrands) {
    own.kind = Kind::kStrands;
    own.thickness = static_cast<float>(object.structure->thickness);
    own.shape = ImmersedStrandShape(object.structure->thickness,
                                    MeanStrandLength(*object.structure), model.scale.spacing);
  }
  return own;
}

// The stored velocities of dfsph keep a drift of a few centimetres a second, which its density
// solve takes out of the motion. The other solvers' trial velocities may lag by half a step
// instead.
Attribute<Vec3f> FlowOf(const Model& model) {
  return model.solver.kind == SolverSettings::Kind::kDfsph ? model.fluid.trial_velocity
                                                           : model.core.velocity;
}

ImmersionSettings ImmersionSettingsOf(const Model& model, const TimeStep& step) {
  // The integrals of the weight (1 - r²)² and of its square, over a ball or a disc of one cell.
  constexpr double kBall = 4 * std::numbers::pi * kCellSpacings * kCellSpacings * kCellSpacings;
  constexpr double kDisc = std::numbers::pi * kCellSpacings * kCellSpacings;
  const double weights = model.is_planar ? kDisc / 3 : kBall * 8 / 105;
  const double squares = model.is_planar ? kDisc / 5 : kBall * 128 / 3465;
  return {.scale = model.scale,
          .seconds = step.seconds(),
          .up = DirectionOr(-model.gravity, {}),
          .gravity = Length(model.gravity),
          .max_density = model.LiquidDensities().second,
          .full_weight = weights,
          .own_crowding = squares / weights,
          .has_implicit_viscosity = model.flip.has_value()};
}

}  // namespace

Immersion::Immersion(const Model& model, PartitionedSet& set, RigidSolver* rigid,
                     std::span<Device* const> devices,
                     const std::vector<DeviceColliders>& colliders)
    : model_(model),
      columns_(model.immersion.value()),
      set_(set),
      rigid_(rigid),
      device_(*devices[0]),
      colliders_(colliders),
      points_(devices, set.transport()),
      sums_(devices, set.transport()),
      laws_(device_),
      reactions_(devices, set.transport()) {
  std::vector<ImmersionMaterial> materials;
  materials.reserve(model.objects.size());
  for (const Object& object : model.objects)
    materials.push_back(ImmersionMaterialOf(model, object));
  has_sorted_points_ = std::ranges::any_of(
      materials, [](const ImmersionMaterial& material) { return material.is_point(); });
  for (size_t i = 0; model.rigid && i < model.rigid->library.shapes.size(); ++i) {
    PollInterrupt();
    const BodyShape& shape = model.rigid->library.shapes[i];
    ImmersedShape& immersed = body_shapes_.emplace_back();
    if (shape.is_small != 0)
      immersed = ImmersedBodyShape(PrincipalBoxOf(model.rigid->library, shape), shape.volume,
                                   model.scale.spacing);
  }
  for (Device* device : devices)
    on_devices_.push_back({{*device, materials}, {*device, body_shapes_}});
  for (Partition& part : set) totals_.emplace_back(part.device);
}

absl::Status Immersion::Exchange(const TimeStep& step, VerticesOf vertices_of) {
  UpdateBodyPoints();
  if (!has_sorted_points_ && point_count_ == 0) return absl::OkStatus();
  const ImmersionSettings settings = ImmersionSettingsOf(model_, step);
  if (point_count_ > 0) RETURN_IF_ERROR(rigid_->tables().bodies.Broadcast());
  RETURN_IF_ERROR(MeasureCrowding());
  if (has_sorted_points_) RETURN_IF_ERROR(ImmerseSorted(settings, vertices_of));
  if (point_count_ > 0) RETURN_IF_ERROR(ImmerseSmallBodies(settings));
  for (Partition& part : set_) {
    ParticleSet& p = part.particles;
    Spread(part, /*are_reactions=*/true);
    part.device.Launch("immersion.react", p.owned(),
                       ApplyImmersionReactions{TotalsOf(part), p[model_.core.velocity],
                                               p[model_.fluid.trial_velocity]});
  }
  return absl::OkStatus();
}

void Immersion::UpdateBodyPoints() {
  if (rigid_ == nullptr || rigid_->tables().shape_numbers == shape_numbers_) return;
  shape_numbers_ = rigid_->tables().shape_numbers;
  std::vector<BodyPoint> points;
  for (int32_t body = 0; body < std::ssize(shape_numbers_); ++body) {
    for (int32_t n = 0; n < body_shapes_[shape_numbers_[body]].points; ++n)
      points.push_back({body, n});
  }
  point_count_ = static_cast<int32_t>(points.size());
  points_.Assign(points);
  sums_.Resize(int64_t{point_count_} * SampleSums::kWords);
  laws_.Reserve(point_count_);
  reactions_.Resize(point_count_);
}

absl::Status Immersion::MeasureCrowding() {
  auto totals = totals_.begin();
  for (Partition& part : set_) {
    ParticleSet& p = part.particles;
    totals->Reserve(int64_t{p.owned_count()} * LiquidTotals::kWords);
    part.device.Launch("immersion.clear", {0, p.owned_count()}, ClearLiquidTotals{*totals++});
    Spread(part, /*are_reactions=*/false);
    part.device.Launch("immersion.crowding", p.owned(),
                       StoreCrowding{TotalsOf(part), p[columns_.crowding]});
  }
  return absl::OkStatus();
}

absl::Status Immersion::ImmerseSorted(const ImmersionSettings& settings, VerticesOf vertices_of) {
  RETURN_IF_ERROR(set_.RefreshGhosts(model_.fluid.trial_velocity, model_.core.velocity,
                                     columns_.start_velocity, columns_.crowding));
  for (Partition& part : set_) {
    ParticleSet& p = part.particles;
    part.device.Launch(
        "immersion.particles", p.owned(),
        ImmerseSortedPoints{SamplerOf(part, p.all()), colliders_[part.device_number].view(),
                            settings, p[model_.core.id], p[model_.solids.value().vertex_slot],
                            vertices_of(part), p[model_.core.velocity], p[columns_.reaction]});
  }
  return set_.RefreshGhosts(columns_.reaction);
}

absl::Status Immersion::ImmerseSmallBodies(const ImmersionSettings& settings) {
  const Domain points = {0, point_count_};
  sums_.Clear();
  for (Partition& part : set_) {
    part.device.Launch(
        "immersion.sample", points,
        SampleAtBodyPoints{SamplerOf(part, part.particles.owned()),
                           BodyPointsOn(part.device_number), sums_.on(part.device_number)});
  }
  RETURN_IF_ERROR(sums_.Merge());
  BodyTables& tables = rigid_->tables();
  device_.Launch("immersion.laws", points,
                 FindBodyPointLaws{BodyPointsOn(0), tables.ViewOn(0).shapes, sums_.on(0),
                                   colliders_[0].view(), settings, laws_});
  device_.Launch("immersion.bodies", points,
                 ImmerseBodies{BodyPointsOn(0), tables.ViewOn(0).shapes, laws_, settings,
                               tables.bodies.on(0), rigid_->body_states(), reactions_.on(0)});
  return reactions_.Broadcast();
}

void Immersion::Spread(Partition& part, bool are_reactions) {
  const int device = part.device_number;
  if (has_sorted_points_) {
    part.device.Launch(
        "immersion.spread_particles", part.particles.all(),
        SpreadFromSortedPoints{TotalsOf(part),
                               are_reactions ? part.particles[columns_.reaction] : VectorOut{}});
  }
  if (point_count_ == 0) return;
  part.device.Launch("immersion.spread_bodies", {0, point_count_},
                     SpreadFromBodyPoints{TotalsOf(part), BodyPointsOn(device),
                                          are_reactions ? reactions_.on(device) : Out<Vec3f>{}});
}

ImmersionLiquid Immersion::LiquidOf(Partition& part, const Domain& slots) {
  ParticleSet& p = part.particles;
  return {
      part.neighbors.cells(),  slots.begin,           slots.end,
      p[model_.core.position], p[model_.core.object], on_devices_[part.device_number].materials};
}

LiquidSampler Immersion::SamplerOf(Partition& part, const Domain& slots) {
  ParticleSet& p = part.particles;
  return {LiquidOf(part, slots), p[FlowOf(model_)], p[model_.core.velocity],
          p[columns_.start_velocity], p[columns_.crowding]};
}

LiquidTotals Immersion::TotalsOf(Partition& part) {
  return {LiquidOf(part, part.particles.owned()), totals_[part.number - set_.begin()->number]};
}

BodyPointView Immersion::BodyPointsOn(int device) {
  return {points_.on(device), rigid_->tables().bodies.on(device), on_devices_[device].body_shapes,
          model_.scale};
}

}  // namespace spindrift
