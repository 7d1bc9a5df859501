#include "server/scene/compile_solver.h"

#include "gpu/model/seeding.h"
#include "server/scene/compile_shape.h"

namespace spindrift::server {
namespace {

using wire::ScenePath;

// The least and the greatest height in a box.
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

double UsualStep(const Model& model) {
  if (std::ranges::all_of(model.objects, &Object::is_rigid_body)) return 1.0 / 60;
  if (!model.HasSorted()) return Min(model.frame_seconds / 4, 1.0 / 96);
  if (!model.HasLiquid()) return model.FallTime() / 4;
  double step = model.FallTime() / (model.solids ? 20 : 10);
  const double spacing = model.scale.spacing;
  for (const Object& object : model.objects) {
    // Capillary waves a few spacings long.
    const double tension = object.flow.surface_tension + object.flow.adhesion;
    if (tension > 0)
      step = Min(step, 0.15 * Sqrt(object.liquid.density * spacing * spacing * spacing / tension));
  }
  return step;
}

}  // namespace

void MeasureHeights(const v1::Scene& scene, Model& model) {
  // For what an emitter may heap up.
  constexpr double kEmittedLayers = 25;
  const Vec3d up = DirectionOr(-ToVector(scene.gravity(), {0, -1, 0}), Axis(1));
  const double start = -model.preroll_seconds;
  double top = -kFar;
  double bottom = kFar;
  const auto include = [&](const Bounds& bounds, double speed) {
    const auto [low, high] = HeightsOf(bounds, up);
    top = Max(top, high + speed * speed / (2 * 9.81));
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
    // What it could land on: a plane, the top of a solid, or the bottom of what holds it.
    const auto [low, high] =
        HeightsOf(shape.bounded() ? shape.TightBounds(pose)
                                  : Bounds{pose.to_world.offset, pose.to_world.offset},
                  up);
    bottom = Min(bottom, collider.container() || shape.mesh() != nullptr ? low : high);
  }
  model.fall_height = Max(top - bottom, 20 * model.scale.spacing);
}

absl::Status CompileSolver(const v1::Solver& solver, Model& model) {
  using Kind = SolverSettings::Kind;
  const Kind kind = solver.fluid() == v1::Solver::pbf     ? Kind::kPbf
                    : solver.fluid() == v1::Solver::wcsph ? Kind::kWcsph
                                                          : Kind::kDfsph;
  const double fall_speed = Sqrt(2 * Max(Length(model.gravity), 9.81) * model.fall_height);
  model.solver = {.max_density_error = solver.max_density_error(),
                  .max_iterations = solver.max_iterations(),
                  .cfl = solver.cfl(),
                  .max_step = solver.has_max_step() ? solver.max_step() : UsualStep(model),
                  .velocity_smoothing = solver.velocity_smoothing(),
                  .kind = kind,
                  .sound_speed = solver.has_sound_speed()
                                     ? solver.sound_speed()
                                     : (kind == Kind::kPbf ? 5 : 10) * fall_speed,
                  .substeps = solver.substeps(),
                  .iterations = solver.iterations(),
                  .sleep = solver.sleep()};
  if (kind != Kind::kDfsph && model.solver.sound_speed * model.frame_seconds >
                                  10 * kMaxStepsPerFrame * model.scale.spacing) {
    return ScenePath{}.Field("solver").Error(
        "needs over 100000 passes a frame at this speed of sound; lower sound_speed, or raise "
        "spacing or fps");
  }
  if (model.frame_seconds <= model.solver.max_step * kMaxStepsPerFrame) return absl::OkStatus();
  if (solver.has_max_step())
    return ScenePath{}
        .Field("solver")
        .Field("max_step")
        .Error("needs over 10000 steps a frame; raise it, or raise fps");
  return ScenePath{}.Field("fps").Error(
      "needs over 10000 steps a frame at this spacing, gravity, surface tension and time_scale; "
      "raise fps or spacing, or lower the others");
}

}  // namespace spindrift::server
