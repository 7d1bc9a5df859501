#include "server/scene/compile_arrival.h"

#include <absl/strings/str_cat.h>

namespace spindrift::server {
namespace {

using Numbers = google::protobuf::RepeatedField<double>;
using wire::ScenePath;

Vec3d VectorAt(const Numbers& values, int i) {
  return {values[3 * i], values[3 * i + 1], values[3 * i + 2]};
}

// Null unless it is one that rules could set.
const AttributeInfo* FindAttribute(const Model& model, const std::string& name) {
  const std::vector<AttributeInfo>& all = model.schema.attributes();
  const auto found = std::ranges::find(all, name, &AttributeInfo::name);
  if (!model.effects || found == all.end() ||
      found->first_plane < model.effects->attributes.first_word)
    return nullptr;
  return found->type == ValueType::kQuaternion ? nullptr : &*found;
}

void SetValues(const AttributeInfo& attribute, const Numbers& values, HostParticles& particles) {
  for (int i = 0; i < values.size(); ++i) {
    const auto value = static_cast<float>(values[i]);
    particles.planes[attribute.first_plane + i % attribute.planes][i / attribute.planes] =
        attribute.type == ValueType::kInt ? static_cast<int32_t>(std::floor(values[i]))
                                          : BitsOf(value);
  }
}

}  // namespace

absl::StatusOr<Arrival> CompileArrival(const v1::ParticleList& source, int32_t object,
                                       const Model& model, const AssetStore& assets,
                                       const ScenePath& path) {
  ASSIGN_OR_RETURN(const v1::ParticleList list, LoadParticles(source, assets, path));
  if (model.objects[object].structure)
    return path.Error(
        "cannot be added to cloth, strands, bodies or quads, whose particles are joined; use an "
        "emitter");
  if (model.objects[object].is_rigid_body())
    return path.Error("cannot be added to rigid bodies; use an emitter");
  if (!model.effects &&
      std::ranges::any_of(list.lifetimes(), [](double life) { return life < kForever / 2; })) {
    return path.Error(
        "has lifetimes, which a scene of seeded liquids alone does not keep; declare an attribute, "
        "and it does");
  }
  Arrival arrival;
  HostParticles& particles = arrival.particles;
  particles.Resize(model.schema, list.positions_size() / 3);
  for (int i = 0; i < particles.count; ++i) {
    Position position = model.scale.ToUnits(VectorAt(list.positions(), i));
    if (model.is_planar) position.z = 0;
    if (!InsideWorld(position)) {
      return path.Error(
          absl::StrCat("has a particle, number ", i, ", beyond the edge of the world"));
    }
    particles.Set(model.core.position, i, position);
    particles.Set(model.core.object, i, object);
    if (!list.velocities().empty())
      particles.Set(model.core.velocity, i, Cast<float>(VectorAt(list.velocities(), i)));
    if (!model.effects) continue;
    particles.Set(model.effects->attributes.lifetime, i,
                  list.lifetimes().empty() ? kForever : static_cast<float>(list.lifetimes(i)));
  }
  for (int i = 0; i < list.attributes_size(); ++i) {
    const v1::ParticleList::Values& values = list.attributes(i);
    const ScenePath place = path.Field("attributes").Element(i, values.name());
    const AttributeInfo* attribute = FindAttribute(model, values.name());
    // A file may have any number of properties that are of no use here.
    if (attribute == nullptr && source.has_asset()) continue;
    if (attribute == nullptr) return place.Error("is not among the scene's attributes");
    if (values.values_size() != attribute->planes * particles.count) {
      return place.Error(attribute->planes == 1 ? "must be one number for each particle"
                                                : "must be a vector for each particle");
    }
    SetValues(*attribute, values.values(), particles);
    arrival.given.push_back(attribute->first_plane);
  }
  return arrival;
}

}  // namespace spindrift::server
