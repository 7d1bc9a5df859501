#include "server/scene/compile_rigid.h"

#include <map>

#include "gpu/device/interrupt.h"
#include "gpu/simulation/solver_defaults.h"
#include "server/scene/compile_assembly.h"
#include "server/scene/compile_copies.h"
#include "server/scene/compile_ragdoll.h"
#include "server/scene/scene_index.h"

namespace spindrift::server {
namespace {

using wire::ScenePath;

absl::Status CheckRigidKeys(const SceneIndex& index, const v1::Object& source,
                            const ScenePath& path) {
  if (index.scene().planar())
    return path.Error("cannot be in a planar scene; use quads or shape_matched");
  if (!source.pins().empty())
    return path.Field("pins").Error("are not for rigid bodies; use a joint");
  const auto scales = [](const v1::TransformKey& key) { return !key.scale().empty(); };
  if (std::ranges::any_of(source.transform().keys(), scales))
    return path.Field("transform").Error("must not key the scale of a rigid body");
  const bool is_kinematic = !source.transform().keys().empty() || source.rigid().has_release() ||
                            source.ragdoll().has_release() || source.ragdoll().has_animation();
  if (is_kinematic && (!source.velocity().empty() || source.rigid().has_spin()))
    return path.Error(
        "is held until its release, and so takes no velocity or spin; key its transform, and it "
        "keeps that motion");
  if (source.has_ragdoll()) {
    if (source.has_shape())
      return path.Field("shape").Error("is not for a ragdoll, whose file gives its shape");
    return index.IsFed(source)
               ? path.Error("is a ragdoll, which an emitter cannot make; use copies")
               : absl::OkStatus();
  }
  const v1::Rigid& rigid = source.rigid();
  const ScenePath rigid_path = path.Field("rigid");
  if (!source.has_shape()) return path.Error("needs \"shape\"");
  if (rigid.has_mass() && rigid.has_density())
    return rigid_path.Error(R"(has both "mass" and "density"; it takes one)");
  if (rigid.has_blend() && !rigid.has_release())
    return rigid_path.Field("blend").Error("needs \"release\"");
  if (!index.IsFed(source)) {
    if (!rigid.has_orientation()) return absl::OkStatus();
    return rigid_path.Field("orientation").Error("is for emitted bodies; use transform.rotate");
  }
  if (source.has_copies() || !source.transform().keys().empty() || rigid.has_release())
    return path.Error(
        "is fed by an emitter, which makes one of it for each birth; it cannot have copies, keys "
        "or a release");
  return index.CheckNoNozzle(source, path);
}

// Returns the shape as it is drawn, before any transform.
absl::StatusOr<Shape> CompileRenderShape(const v1::Scene& scene, const v1::Shape& shape,
                                         const AssetStore& assets, const ScenePath& path) {
  v1::Shape drawn = shape;
  if (shape.has_decomposition()) *drawn.mutable_mesh() = shape.decomposition().mesh();
  return CompileShape(scene, drawn, Motion{}, assets, path);
}

absl::Status AddBodies(const SceneIndex& index, int32_t number, const AssetStore& assets,
                       const ScenePath& path, Object& object, RigidModel& rigid) {
  const v1::Scene& scene = index.scene();
  const v1::Object& source = scene.objects(number);
  const v1::Rigid& keys = source.rigid();
  ASSIGN_OR_RETURN(const Assembly assembly, CompileAssembly(scene, source.shape(), assets,
                                                            path.Field("shape"), rigid.library));
  ASSIGN_OR_RETURN(const Shape render_shape,
                   CompileRenderShape(scene, source.shape(), assets, path.Field("shape")));
  ASSIGN_OR_RETURN(
      const std::vector<Motion> motions,
      CompileCopies(scene, source, render_shape.TightBounds(render_shape.PoseAt(0)), path));
  const Vec3d centre = assembly.moments.centre();
  const Vec3d own_scale = ToVector(source.transform().scale(), {1, 1, 1});
  object.instance.emplace(render_shape)
      .set_motion({.scale = {{{0, own_scale}}}, .translation = {{{0, -Times(centre, own_scale)}}}});
  const double release = keys.has_release()                  ? keys.release()
                         : source.transform().keys().empty() ? -kFar
                                                             : kFar;
  std::map<std::array<double, 3>, int32_t> shapes;
  for (const Motion& motion : motions) {
    const Vec3d scale = motion.scale.At(0);
    const auto [shape, is_new] = shapes.try_emplace({scale.x, scale.y, scale.z});
    if (is_new) {
      ASSIGN_OR_RETURN(shape->second,
                       AddShape(assembly, scale, keys.density(), keys.mass(), path, rigid.library));
    }
    if (index.IsFed(source)) {
      rigid.objects[number].emitted_shape = shape->second;
      break;
    }
    const Vec3d size = {scale.x / own_scale.x, scale.y / own_scale.y, scale.z / own_scale.z};
    AddSeed({number, shape->second, {}, Cast<float>(size)},
            {.motion = motion, .centre = centre, .release = release, .blend = keys.blend()},
            -scene.preroll(), rigid);
    object.shapes.emplace_back(render_shape).set_motion(motion);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<int32_t> AddShape(const Assembly& assembly, const Vec3d& scale, double density,
                                 double mass, const ScenePath& path, BodyShapeLibrary& library) {
  const int32_t number = library.AddShape(assembly, scale, density, mass);
  const BodyShape& shape = library.shapes[number];
  if (!(shape.outer_radius >= 1e-4F && shape.outer_radius <= 1e5F))
    return path.Error("must be from 0.2 mm to 200 km across, as a rigid body");
  if (!(shape.mass >= 1e-12 && shape.mass <= 1e15))
    return path.Error("must weigh from 1e-12 to 1e15 kg, as a rigid body");
  return number;
}

void AddSeed(RigidSeed seed, KinematicTarget target, double start, RigidModel& rigid) {
  PollInterrupt();
  target.id = std::ssize(rigid.seeds);
  seed.placement = target.At(start);
  rigid.seeds.push_back(seed);
  ++rigid.objects[seed.object].count;
  if (target.release + target.blend > start) rigid.kinematic_targets.push_back(std::move(target));
}

absl::StatusOr<std::shared_ptr<RigidModel>> CompileRigidBodies(const v1::Scene& scene,
                                                               const AssetStore& assets,
                                                               Model& model) {
  if (std::ranges::none_of(model.objects, &Object::is_rigid_body)) return nullptr;
  auto rigid = std::make_shared<RigidModel>(model.schema);
  const SceneIndex index(scene);
  rigid->objects.resize(model.objects.size());
  for (int32_t i = 0; i < scene.objects_size(); ++i) {
    const v1::Object& source = scene.objects(i);
    Object& object = model.objects[i];
    if (!object.is_rigid_body()) continue;
    const ScenePath path = ScenePath{}.Field("objects").Element(i, source.name());
    RETURN_IF_ERROR(CheckRigidKeys(index, source, path));
    rigid->objects[i].first_id = std::ssize(rigid->seeds);
    if (source.rigid().has_events())
      rigid->objects[i].min_reported = source.rigid().events().least_speed();
    if (source.ragdoll().has_events())
      rigid->objects[i].min_reported = source.ragdoll().events().least_speed();
    const size_t shapes = rigid->library.shapes.size();
    RETURN_IF_ERROR(source.has_ragdoll() ? AddRagdolls(scene, i, assets, path, object, *rigid)
                                         : AddBodies(index, i, assets, path, object, *rigid));
    object.material.mass =
        MassAtContact(std::span(rigid->library.shapes).subspan(shapes), scene.spacing());
  }
  if (std::ranges::any_of(rigid->seeds, [](const RigidSeed& seed) {
        return !(seed.size == Vec3f{1, 1, 1});
      }))
    rigid->size = model.schema.Declare<Vec3f>("scale", Role::kPublicState);
  return rigid;
}

}  // namespace spindrift::server
