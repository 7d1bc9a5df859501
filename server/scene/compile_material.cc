#include "server/scene/compile_material.h"

#include <map>

#include "gpu/contact/contact_law.h"

namespace spindrift::server {
namespace {

using wire::ScenePath;
using Kind = Material::Kind;

// Self-collision ignores particles of one part that are closer than this many spacings at rest,
// because the part's own constraints keep them apart.
constexpr double kMinApart = 1.5;
constexpr double kMinApartInSoftBodies = 2.1;

float ToFloat(double value) { return static_cast<float>(value); }

template <class Settings>
void SetContact(const Settings& settings, Material& material) {
  material.friction = ToFloat(settings.friction());
  material.static_friction = ToFloat(Max(settings.static_friction(), settings.friction()));
}

template <class Settings>
void SetFabric(const Settings& settings, double spacing, Material& material) {
  SetContact(settings, material);
  if (settings.self_collision()) material.min_rest_distance = ToFloat(kMinApart * spacing);
  material.damping = ToFloat(settings.damping());
  material.drag = ToFloat(settings.drag());
  material.tear = ToFloat(settings.tear());
}

void SetShapeMatched(const v1::ShapeMatched& body, const Structure& structure, double spacing,
                     Material& material) {
  SetContact(body, material);
  material.restitution = ToFloat(body.restitution());
  material.is_rigid = !body.has_stiffness();
  if (material.is_rigid) return;
  material.min_rest_distance = ToFloat(kMinApartInSoftBodies * spacing);
  material.damping_time = ToFloat(2 * body.damping() / Sqrt(structure.clusters[0].stiffness));
  material.yield = ToFloat(body.yield());
  material.creep = ToFloat(body.creep());
}

void SetLiquid(const v1::Fluid& fluid, double spacing, Object& object) {
  object.liquid = {ToFloat(fluid.density()), ToFloat(1 / fluid.density()),
                   ToFloat(fluid.viscosity()), ToFloat(fluid.restitution())};
  object.flow = {ToFloat(fluid.surface_tension()), ToFloat(fluid.adhesion()),
                 ToFloat(fluid.vorticity())};
  if (fluid.has_shear_thinning()) {
    object.flow.thinning_time = ToFloat(1 / fluid.shear_thinning().rate());
    object.flow.thinning_index = ToFloat(fluid.shear_thinning().index());
  }
  object.material.mass = ToFloat(fluid.density() * spacing * spacing * spacing);
  object.material.viscous_drag = ToFloat(fluid.viscosity() * spacing);
  // The attraction falls linearly to zero over its range, and so does the work of adhesion over an
  // area of one spacing squared.
  object.material.adhesion = ToFloat(2 * fluid.adhesion() * spacing / kContactRange);
}

const std::string& GroupOf(const v1::Object& object) {
  return object.has_group() ? object.group() : object.name();
}

}  // namespace

Kind KindOf(const v1::Object& object) {
  if (object.has_rigid() || object.has_ragdoll()) return Kind::kRigidBody;
  if (object.has_grains()) return Kind::kGrains;
  if (object.has_cloth()) return Kind::kCloth;
  if (object.has_rope() || object.has_hair()) return Kind::kStrands;
  if (object.has_shape_matched()) return Kind::kSoftBody;
  return object.has_quads() ? Kind::kQuads : Kind::kLiquid;
}

absl::Status CompileGroups(const v1::Scene& scene, Model& model) {
  // All the groups that neither ignore nor are ignored share the first bit.
  std::map<std::string, uint32_t> bits;
  std::map<std::string, uint32_t> ignored;
  for (int i = 0; i < scene.objects_size(); ++i) {
    const v1::Object& object = scene.objects(i);
    const ScenePath ignores_path =
        ScenePath{}.Field("objects").Element(i, object.name()).Field("ignores");
    for (const std::string& name : object.ignores()) {
      if (std::ranges::count(scene.objects(), name, GroupOf) == 0)
        return ignores_path.Error("names \"" + name +
                                  "\", which is no group, nor an object without one");
      for (const std::string* group : {&name, &GroupOf(object)}) {
        if (bits.contains(*group)) continue;
        if (bits.size() + 1 >= Material::kMaxGroups)
          return ignores_path.Error("is over the limit of 29 groups that ignore or are ignored");
        bits.emplace(*group, 2U << bits.size());
      }
      ignored[name] |= bits[GroupOf(object)];
      ignored[GroupOf(object)] |= bits[name];
    }
  }
  for (int i = 0; i < scene.objects_size(); ++i) {
    Material& material = model.objects[i].material;
    const std::string& group = GroupOf(scene.objects(i));
    const uint32_t kind = material.is_liquid()            ? Material::kLiquidBit
                          : material.kind == Kind::kQuads ? Material::kQuadsBit
                                                          : 0;
    material.bits = kind | (bits.contains(group) ? bits[group] : 1U);
    material.ignores = kind | ignored[group];
    if (scene.objects(i).has_fluid() && (ignored[group] & material.bits) != 0)
      return ScenePath{}
          .Field("objects")
          .Element(i, scene.objects(i).name())
          .Error("is a liquid, and cannot be in a group that ignores itself");
  }
  return absl::OkStatus();
}

void CompileMaterial(const v1::Object& source, double spacing, Object& object) {
  Material& material = object.material;
  if (object.structure) {
    const std::vector<Vertex>& vertices = object.structure->vertices;
    const Vertex& typical =
        object.structure->links.empty() || source.has_quads() ? vertices.back() : vertices[1];
    material.mass = typical.mass / typical.area_fraction;
  }
  if (source.has_particles()) {
    object.plain = {source.particles().friction(), source.particles().restitution()};
  } else if (object.is_rigid_body()) {
    material.friction =
        ToFloat(source.has_rigid() ? source.rigid().friction() : source.ragdoll().friction());
    material.restitution =
        ToFloat(source.has_rigid() ? source.rigid().restitution() : source.ragdoll().restitution());
  } else if (source.has_grains()) {
    SetContact(source.grains(), material);
    object.solid_density = source.grains().density();
    material.mass = ToFloat(source.grains().density() * spacing * spacing * spacing);
    material.restitution = ToFloat(source.grains().restitution());
    material.adhesion = ToFloat(source.grains().cohesion() * spacing * spacing);
  } else if (source.has_cloth()) {
    SetFabric(source.cloth(), spacing, material);
    material.mass = ToFloat(source.cloth().density() * spacing * spacing);
    material.lift = ToFloat(source.cloth().lift());
    material.pressure = ToFloat(source.cloth().pressure());
  } else if (source.has_rope()) {
    SetFabric(source.rope(), spacing, material);
  } else if (source.has_hair()) {
    SetFabric(source.hair(), spacing, material);
  } else if (source.has_shape_matched()) {
    SetShapeMatched(source.shape_matched(), *object.structure, spacing, material);
    object.solid_density = source.shape_matched().density();
  } else if (source.has_quads()) {
    SetContact(source.quads(), material);
  } else {
    SetLiquid(source.fluid(), spacing, object);
  }
}

}  // namespace spindrift::server
