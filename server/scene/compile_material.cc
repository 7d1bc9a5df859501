#include "server/scene/compile_material.h"

#include <map>

#include "gpu/contact/contact_law.h"

namespace spindrift::server {
namespace {

using wire::ScenePath;
using Kind = Material::Kind;

// In spacings. Nearer particles of one part are kept apart by its own constraints.
constexpr double kMinApart = 1.5;
constexpr double kMinApartInBodies = 2.1;

float Single(double value) { return static_cast<float>(value); }

template <class Settings>
void SetContact(const Settings& settings, Material& material) {
  material.friction = Single(settings.friction());
  material.static_friction = Single(Max(settings.static_friction(), settings.friction()));
}

template <class Settings>
void SetFabric(const Settings& settings, double spacing, Material& material) {
  SetContact(settings, material);
  if (settings.self_collision()) material.min_apart = Single(kMinApart * spacing);
  material.damping = Single(settings.damping());
  material.drag = Single(settings.drag());
  material.tear = Single(settings.tear());
}

void SetBody(const v1::ShapeMatched& body, const Structure& structure, double spacing,
             Material& material) {
  SetContact(body, material);
  material.restitution = Single(body.restitution());
  material.is_rigid = !body.has_stiffness();
  if (material.is_rigid) return;
  material.min_apart = Single(kMinApartInBodies * spacing);
  material.lead = Single(2 * body.damping() / Sqrt(structure.clusters[0].stiffness));
  material.yield = Single(body.yield());
  material.creep = Single(body.creep());
}

void SetLiquid(const v1::Fluid& fluid, double spacing, Object& object) {
  object.liquid = {Single(fluid.density()), Single(1 / fluid.density()), Single(fluid.viscosity()),
                   Single(fluid.restitution())};
  object.flow = {Single(fluid.surface_tension()), Single(fluid.adhesion()),
                 Single(fluid.vorticity())};
  if (fluid.has_shear_thinning()) {
    object.flow.thinning_time = Single(1 / fluid.shear_thinning().rate());
    object.flow.thinning_index = Single(fluid.shear_thinning().index());
  }
  object.material.mass = Single(fluid.density() * spacing * spacing * spacing);
  object.material.viscous_drag = Single(fluid.viscosity() * spacing);
  // The pull falls evenly to zero over its range, and does the work of adhesion on a square
  // spacing.
  object.material.pull = Single(2 * fluid.adhesion() * spacing / kContactRange);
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
  // The groups that ignore none and that none ignores share the first bit.
  std::map<std::string, uint32_t> bits;
  std::map<std::string, uint32_t> ignored;
  for (int i = 0; i < scene.objects_size(); ++i) {
    const v1::Object& object = scene.objects(i);
    const ScenePath place = ScenePath{}.Field("objects").Element(i, object.name()).Field("ignores");
    for (const std::string& name : object.ignores()) {
      if (std::ranges::count(scene.objects(), name, GroupOf) == 0)
        return place.Error("names \"" + name + "\", which is no group, nor an object without one");
      for (const std::string* group : {&name, &GroupOf(object)}) {
        if (bits.contains(*group)) continue;
        if (bits.size() + 1 >= Material::kMaxGroups)
          return place.Error("is over the limit of 29 groups that ignore or are ignored");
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
    material.mass = typical.mass / typical.patch;
  }
  if (source.has_particles()) {
    object.plain = {source.particles().friction(), source.particles().restitution()};
  } else if (object.is_rigid_body()) {
    material.friction =
        Single(source.has_rigid() ? source.rigid().friction() : source.ragdoll().friction());
    material.restitution =
        Single(source.has_rigid() ? source.rigid().restitution() : source.ragdoll().restitution());
  } else if (source.has_grains()) {
    SetContact(source.grains(), material);
    material.mass = Single(source.grains().density() * spacing * spacing * spacing);
    material.restitution = Single(source.grains().restitution());
    material.pull = Single(source.grains().cohesion() * spacing * spacing);
  } else if (source.has_cloth()) {
    SetFabric(source.cloth(), spacing, material);
    material.mass = Single(source.cloth().density() * spacing * spacing);
    material.lift = Single(source.cloth().lift());
    material.pressure = Single(source.cloth().pressure());
  } else if (source.has_rope()) {
    SetFabric(source.rope(), spacing, material);
  } else if (source.has_hair()) {
    SetFabric(source.hair(), spacing, material);
  } else if (source.has_shape_matched()) {
    SetBody(source.shape_matched(), *object.structure, spacing, material);
  } else if (source.has_quads()) {
    SetContact(source.quads(), material);
  } else {
    SetLiquid(source.fluid(), spacing, object);
  }
}

}  // namespace spindrift::server
