#include "gpu/simulation/solver_defaults.h"

#include <algorithm>

#include "gpu/model/tuning/flip.h"
#include "gpu/model/tuning/rigid.h"
#include "gpu/simulation/seeding.h"

namespace spindrift {
namespace {

// The minimum and the maximum height in a box.
std::pair<double, double> HeightsOf(const Bounds& bounds, const Vec3d& up) {
  const double half = Dot(bounds.size(), Abs(up)) / 2;
  return {Dot(bounds.centre(), up) - half, Dot(bounds.centre(), up) + half};
}

double FastestSeed(const Model& model, const Object& object) {
  double speed = object.points ? 0 : Length(object.velocity);
  for (int64_t i = 0; object.points && i < object.points->particles.count; ++i)
    speed = Max(speed, Length(Cast<double>(object.points->particles.Get(model.core.velocity, i))));
  return speed;
}

}  // namespace

void MeasureHeights(const Vec3d& gravity, Model& model) {
  const Vec3d up = DirectionOr(-gravity, Axis(1));
  const double start = -model.preroll_seconds;
  double top = -kFar;
  double bottom = kFar;
  const auto include = [&](const Bounds& bounds, double speed) {
    const auto [low, high] = HeightsOf(bounds, up);
    top = Max(top, high + speed * speed / (2 * kEarthGravity));
    bottom = Min(bottom, low);
  };
  for (int i = 0; i < std::ssize(model.objects); ++i) {
    Object& object = model.objects[i];
    if (object.shapes.empty() && !object.points) continue;
    const auto [low, high] =
        HeightsOf(object.points ? SeedBounds(model, i)
                                : object.shapes[0].TightBounds(object.shapes[0].PoseAt(start)),
                  up);
    object.layers = Max(1.0, (high - low) / model.scale.spacing);
    if (object.is_liquid()) include(SeedBounds(model, i), FastestSeed(model, object));
  }
  for (size_t i = 0; model.effects && i < model.effects->emitters.size(); ++i) {
    const Emitter& emitter = model.effects->emitters[i];
    Object& object = model.objects[emitter.object];
    if (!object.structure && !object.is_rigid_body())
      object.layers = Max(object.layers, kEmittedLayers);
    if (!object.is_liquid()) continue;
    for (const Track::Key& key : emitter.speed.keys)
      include(emitter.source.shape().TightBounds(emitter.source.shape().PoseAt(start)),
              key.value.x + Length(emitter.velocity));
  }
  for (const Collider& collider : model.colliders) {
    const Shape& shape = collider.shape();
    const Pose pose = shape.PoseAt(start);
    // The height at which liquid could land: a plane, the top of a solid, or the bottom of a
    // container or a mesh.
    const auto [low, high] =
        HeightsOf(shape.bounded() ? shape.TightBounds(pose)
                                  : Bounds{pose.to_world.offset, pose.to_world.offset},
                  up);
    bottom = Min(bottom, collider.container() || shape.mesh() != nullptr ? low : high);
  }
  model.fall_height = Max(top - bottom, kMinFallSpacings * model.scale.spacing);
}

float MassAtContact(std::span<const BodyShape> shapes, double spacing) {
  double min_mass = kFar;
  for (const BodyShape& shape : shapes) {
    const double depth = Min<double>(shape.inner_radius * kResistingDepthFraction, spacing);
    min_mass = Min(min_mass, shape.mass / shape.volume * depth * spacing * spacing);
  }
  return static_cast<float>(min_mass);
}

double DefaultMaxStep(const Model& model) {
  if (std::ranges::all_of(model.objects, &Object::is_rigid_body)) return kRigidStepSeconds;
  if (!model.HasSorted())
    return Min(model.frame_seconds / kBallisticStepsPerFrame, kBallisticStepSeconds);
  if (!model.HasLiquid()) return model.FallTime() / kSolidStepsPerFallTime;
  double step =
      model.FallTime() / (model.solids ? kCoupledStepsPerFallTime : kLiquidStepsPerFallTime);
  if (model.flip)
    step = model.solids ? model.FallTime() / kSolidStepsPerFallTime
                        : model.FallTime() * kFlipStepFallTimes;
  const double spacing = model.scale.spacing;
  for (const Object& object : model.objects) {
    const double tension = object.flow.surface_tension + object.flow.adhesion;
    if (tension > 0)
      step = Min(step, (model.flip ? kFlipCapillaryStep : kCapillaryStep) *
                           Sqrt(object.liquid.density * spacing * spacing * spacing / tension));
  }
  return step;
}

double DefaultSoundSpeed(const Model& model, SolverSettings::Kind kind) {
  const double fall_speed = Sqrt(2 * Max(Length(model.gravity), kEarthGravity) * model.fall_height);
  return (kind == SolverSettings::Kind::kPbf ? kPbfSoundSpeedRatio : kWcsphSoundSpeedRatio) *
         fall_speed;
}

bool FitsPassLimit(const Model& model) {
  // Sound crosses about one spacing in a pass.
  return model.solver.kind == SolverSettings::Kind::kDfsph || model.flip ||
         !(model.solver.sound_speed * model.frame_seconds >
           kMaxPassesPerFrame * model.scale.spacing);
}

bool FitsStepLimit(const Model& model) {
  return model.frame_seconds <= model.solver.max_step * kMaxStepsPerFrame;
}

}  // namespace spindrift
