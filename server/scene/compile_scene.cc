#include "server/scene/compile_scene.h"

#include "gpu/fluid/wall_kernels.h"
#include "proto/scene/scene_rules.h"
#include "proto/scene/timeline.h"
#include "server/scene/compile_effects.h"
#include "server/scene/compile_shape.h"

namespace spindrift::server {
namespace {

using wire::ScenePath;

absl::StatusOr<Shape> CompileInstance(const v1::Scene& scene, const v1::Instance& instance,
                                      const AssetStore& assets, const ScenePath& path) {
  if (!instance.transform().keys().empty())
    return path.Field("transform").Error("takes no keys here");
  ASSIGN_OR_RETURN(Shape shape,
                   CompileShape(scene, instance.shape(), instance.transform(), assets, path));
  if (!shape.bounded()) return path.Field("shape").Error("is a plane, which has no end");
  if (shape.deformation() != nullptr) return path.Field("shape").Error("must not be animated here");
  return shape;
}

absl::StatusOr<Object> CompileObject(const v1::Scene& scene, const v1::Object& source,
                                     const AssetStore& assets, const ScenePath& path) {
  Object object{.name = source.name(), .velocity = ToVector(source.velocity())};
  if (source.has_particles()) object.plain.emplace();
  if (source.particles().has_instance()) {
    ASSIGN_OR_RETURN(object.instance, CompileInstance(scene, source.particles().instance(), assets,
                                                      path.Field("particles").Field("instance")));
  }
  if (!source.has_shape()) return object;
  ASSIGN_OR_RETURN(Shape shape,
                   CompileShape(scene, source.shape(), source.transform(), assets, path));
  if (!shape.bounded()) {
    return path.Field("shape").Error("is a plane, which has no end and cannot be filled");
  }
  if (!shape.has_inside()) {
    return path.Field("shape").Error(
        "is an open mesh, which has no inside to fill; close its holes, or use it as a collider");
  }
  object.shape = std::move(shape);
  return object;
}

absl::Status CompileSolver(const v1::Solver& solver, Model& model) {
  const double usual_step =
      model.HasLiquid() ? model.FallTime() / 10 : Min(model.frame_seconds / 4, 1.0 / 96);
  model.solver = {.max_density_error = solver.max_density_error(),
                  .max_iterations = solver.max_iterations(),
                  .cfl = solver.cfl(),
                  .max_step = solver.has_max_step() ? solver.max_step() : usual_step,
                  .velocity_smoothing = solver.velocity_smoothing()};
  if (model.frame_seconds <= model.solver.max_step * kMostStepsPerFrame) return absl::OkStatus();
  if (solver.has_max_step()) {
    return ScenePath{}
        .Field("solver")
        .Field("max_step")
        .Error("needs over 10000 steps a frame; raise it, or raise fps");
  }
  return ScenePath{}.Field("fps").Error(
      "needs over 10000 steps a frame at this spacing, gravity and time_scale; raise fps or "
      "spacing, "
      "or lower the others");
}

}  // namespace

Collider MakeCollider(const v1::Scene& scene, int index, Shape shape) {
  const v1::Collider& source = scene.colliders(index);
  Collider collider(
      source.name().empty() ? ScenePath{}.Field("colliders").Element(index).indexed : source.name(),
      std::move(shape), source.container(), {}, scene.spacing() * kWallReachSpacings);
  collider.set_response({source.on_contact() == v1::Collider::stick  ? Response::Kind::kStick
                         : source.on_contact() == v1::Collider::kill ? Response::Kind::kKill
                                                                     : Response::Kind::kBounce,
                         source.has_events() ? source.events().least_speed() : kFar});
  return collider;
}

absl::Status CompileValues(const v1::Scene& scene, Model& model) {
  model.gravity = ToVector(scene.gravity(), {0, -9.81, 0});
  for (int i = 0; i < scene.objects_size(); ++i) {
    if (const v1::PlainParticles& plain = scene.objects(i).particles(); model.objects[i].plain) {
      model.objects[i].plain = {plain.friction(), plain.restitution()};
    }
    const v1::Fluid& fluid = scene.objects(i).fluid();
    model.objects[i].liquid = {.density = static_cast<float>(fluid.density()),
                               .inverse_density = static_cast<float>(1 / fluid.density()),
                               .viscosity = static_cast<float>(fluid.viscosity()),
                               .restitution = static_cast<float>(fluid.restitution())};
  }
  for (int i = 0; i < scene.colliders_size(); ++i) {
    const v1::Collider& collider = scene.colliders(i);
    model.colliders[i].set_material({collider.friction(), collider.restitution()});
  }
  for (int i = 0; model.effects && i < scene.fields_size(); ++i) {
    const v1::Field& source = scene.fields(i);
    Field& field = model.effects->fields[i].effect;
    field.magnitude = static_cast<float>(source.magnitude());
    field.attenuation = static_cast<float>(source.attenuation());
    if (field.kind == Field::Kind::kAir && field.magnitude < 0) {
      return ScenePath{}
          .Field("fields")
          .Element(i, source.name())
          .Field("magnitude")
          .Error("must not be negative for drag or air");
    }
  }
  return CompileSolver(scene.solver(), model);
}

absl::StatusOr<std::shared_ptr<const Model>> CompileScene(const v1::Scene& scene,
                                                          const AssetStore& assets) {
  RETURN_IF_ERROR(wire::CheckRules(scene));
  if (scene.has_camera())
    RETURN_IF_ERROR(CompileCamera(scene.camera(), ScenePath{}.Field("camera")).status());
  auto model = std::make_shared<Model>();
  model->scale = {scene.spacing()};
  model->frame_seconds = wire::FrameSeconds(scene);
  model->preroll_seconds = scene.preroll();
  for (int i = 0; i < scene.objects_size(); ++i) {
    const ScenePath path = ScenePath{}.Field("objects").Element(i, scene.objects(i).name());
    ASSIGN_OR_RETURN(Object object, CompileObject(scene, scene.objects(i), assets, path));
    model->objects.push_back(std::move(object));
  }
  for (int i = 0; i < scene.colliders_size(); ++i) {
    const ScenePath path = ScenePath{}.Field("colliders").Element(i, scene.colliders(i).name());
    ASSIGN_OR_RETURN(Shape shape, CompileShape(scene, scene.colliders(i).shape(),
                                               scene.colliders(i).transform(), assets, path));
    model->colliders.push_back(MakeCollider(scene, i, std::move(shape)));
  }
  if (!model->HasLiquid()) model->fluid.RetireFrom(model->schema);
  RETURN_IF_ERROR(CompileEffects(scene, assets, *model));
  RETURN_IF_ERROR(CompileValues(scene, *model));
  return model;
}

}  // namespace spindrift::server
