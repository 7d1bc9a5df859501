#include "server/scene/compile_scene.h"

#include "gpu/fluid/wall_kernels.h"
#include "proto/scene/scene_rules.h"
#include "proto/scene/timeline.h"
#include "server/scene/compile_effects.h"
#include "server/scene/compile_shape.h"

namespace spindrift::server {
namespace {

using wire::ScenePath;

absl::StatusOr<Object> CompileObject(const v1::Scene& scene, const v1::Object& source,
                                     const AssetStore& assets, const ScenePath& path) {
  Object object{.name = source.name(), .velocity = ToVector(source.velocity())};
  if (source.has_particles()) object.plain.emplace();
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

absl::StatusOr<Collider> CompileCollider(const v1::Scene& scene, const v1::Collider& source,
                                         const AssetStore& assets, const ScenePath& path) {
  ASSIGN_OR_RETURN(Shape shape,
                   CompileShape(scene, source.shape(), source.transform(), assets, path));
  return Collider(source.name().empty() ? path.indexed : source.name(), std::move(shape),
                  source.container(), {}, scene.spacing() * kWallReachSpacings);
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

absl::Status CheckCamera(const v1::Camera& camera) {
  const ScenePath path = ScenePath{}.Field("camera");
  const Vec3d sight = ToVector(camera.look_at()) - ToVector(camera.position());
  if (Length(sight) == 0) return path.Field("look_at").Error("must differ from its position");
  if (!camera.up().empty() && Length(Cross(sight, ToVector(camera.up()))) == 0) {
    return path.Field("up").Error("must not lie along its line of sight");
  }
  return absl::OkStatus();
}

}  // namespace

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
  if (scene.has_camera()) RETURN_IF_ERROR(CheckCamera(scene.camera()));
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
    ASSIGN_OR_RETURN(Collider collider, CompileCollider(scene, scene.colliders(i), assets, path));
    model->colliders.push_back(std::move(collider));
  }
  if (!model->HasLiquid()) model->fluid.RetireFrom(model->schema);
  RETURN_IF_ERROR(CompileEffects(scene, assets, *model));
  RETURN_IF_ERROR(CompileValues(scene, *model));
  return model;
}

}  // namespace spindrift::server
