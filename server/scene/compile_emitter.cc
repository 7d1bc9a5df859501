#include "server/scene/compile_emitter.h"

#include "server/scene/compile_shape.h"
#include "server/scene/load_asset.h"

namespace spindrift::server {
namespace {

using wire::ScenePath;

constexpr double kMaxNozzleSpacings = 1000;

absl::Status CheckNozzle(const v1::Scene& scene, const v1::Emitter& emitter,
                         const ScenePath& path) {
  const double spacings = emitter.nozzle().radius() / scene.spacing();
  if (spacings < 0.5 || spacings > kMaxNozzleSpacings) {
    return path.Field("nozzle").Field("radius").Error(
        "must be from half a spacing to 1000 spacings");
  }
  const auto scales = [](const auto& transform) { return !transform.scale().empty(); };
  if (scales(emitter.transform()) || std::ranges::any_of(emitter.transform().keys(), scales)) {
    return path.Field("transform").Error("must not scale a nozzle; set its radius");
  }
  if (emitter.has_rate() || !emitter.bursts().empty() ||
      std::ranges::any_of(emitter.keys(), &v1::EmitterKey::has_rate)) {
    return path.Error("is a nozzle, whose flow follows from its speed; it takes no rate or bursts");
  }
  return absl::OkStatus();
}

absl::StatusOr<Source> CompileSurface(const v1::Emitter& emitter, Shape shape,
                                      const AssetStore& assets, const ScenePath& path) {
  const bool passes_colour = std::ranges::count(emitter.pass_on(), "colour") > 0;
  std::shared_ptr<const SampleArray> texture;
  if (emitter.has_texture()) {
    if (!passes_colour) return path.Field("texture").Error("needs \"pass_on: colour\"");
    ASSIGN_OR_RETURN(SampleArray image, LoadSamples(emitter.texture(), SampleUse::kImage, assets,
                                                    path.Field("texture")));
    texture = std::make_shared<const SampleArray>(std::move(image));
  }
  const Mesh* mesh = shape.mesh();
  if (passes_colour && !texture && (mesh == nullptr || mesh->source().colours.empty())) {
    return path.Field("pass_on").Error(
        "asks for a colour, and the surface has none at its vertices; give it a texture");
  }
  if ((texture || std::ranges::count(emitter.pass_on(), "uv") > 0) && mesh != nullptr &&
      mesh->source().uvs.empty()) {
    return path.Field("surface").Error("has no UVs");
  }
  return Source::Surface(std::move(shape), std::move(texture));
}

absl::StatusOr<Source> CompileSource(const v1::Scene& scene, const v1::Emitter& emitter,
                                     const AssetStore& assets, const ScenePath& path) {
  if (!emitter.has_surface() && (!emitter.pass_on().empty() || emitter.has_texture())) {
    return path.Error("is no surface, and has no colour or UV to pass on");
  }
  if (emitter.has_volume() || emitter.has_surface()) {
    const char* key = emitter.has_volume() ? "volume" : "surface";
    ASSIGN_OR_RETURN(
        Shape shape,
        CompileShape(scene, emitter.has_volume() ? emitter.volume() : emitter.surface(),
                     emitter.transform(), assets, path, key));
    if (!shape.bounded())
      return path.Field(key).Error("is a plane, which has no end; use a thin box");
    if (emitter.has_surface()) return CompileSurface(emitter, std::move(shape), assets, path);
    RETURN_IF_ERROR(CheckStillSolid(shape, path.Field(key), "emit from its surface"));
    return Source::Volume(std::move(shape));
  }
  ASSIGN_OR_RETURN(Motion motion,
                   CompileMotion(scene, emitter.transform(), path.Field("transform")));
  const auto frame = [&](const auto& origin, const auto& direction) {
    return Shape({Primitive::Kind::kBox}, ToVector(origin), ToVector(direction, Axis(1)), motion);
  };
  if (emitter.has_point()) {
    const v1::PointSource& point = emitter.point();
    return Source::Point(frame(point.position(), point.direction()),
                         point.direction().empty() && !point.has_spread() ? 180 : point.spread());
  }
  RETURN_IF_ERROR(CheckNozzle(scene, emitter, path));
  const v1::Nozzle& nozzle = emitter.nozzle();
  return Source::Nozzle(frame(nozzle.center(), nozzle.direction()), nozzle.radius(),
                        scene.spacing());
}

absl::Status CompileKeys(const v1::Scene& scene, const v1::Emitter& source, const ScenePath& path,
                         Emitter& emitter) {
  for (int i = 0; i < source.keys_size(); ++i) {
    const v1::EmitterKey& key = source.keys(i);
    const double time = TimeOf(scene, key);
    const ScenePath key_path = path.Field("keys").Element(i);
    if (!key.has_rate() && !key.has_speed()) return key_path.Error("needs rate or speed");
    if (key.has_rate()) RETURN_IF_ERROR(AddKey(emitter.rate, time, {key.rate()}, key_path));
    if (key.has_speed()) RETURN_IF_ERROR(AddKey(emitter.speed, time, {key.speed()}, key_path));
  }
  if (emitter.rate.keys.empty()) emitter.rate.keys.push_back({0, {source.rate()}});
  if (emitter.speed.keys.empty()) emitter.speed.keys.push_back({0, {source.speed()}});
  if (source.has_nozzle()) {
    emitter.rate = emitter.speed;
    for (Track::Key& key : emitter.rate.keys) key.value = key.value * emitter.source.per_metre();
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Emitter> CompileEmitter(const v1::Scene& scene, const v1::Emitter& emitter,
                                       const AssetStore& assets, const ScenePath& path) {
  ASSIGN_OR_RETURN(Source source, CompileSource(scene, emitter, assets, path));
  Emitter result{
      .name = emitter.name().empty() ? path.indexed : emitter.name(),
      .source = std::move(source),
      .start = emitter.has_start() ? Max(emitter.start(), -scene.preroll()) : -scene.preroll(),
      .end = emitter.has_end() ? emitter.end() : kFar,
      .speed_variance = emitter.speed_variance(),
      .lifetime = emitter.has_lifetime() ? emitter.lifetime() : kForever,
      .lifetime_variance = emitter.lifetime_variance(),
      .velocity = ToVector(emitter.velocity()),
      .inherit = emitter.has_inherit()                         ? emitter.inherit()
                 : emitter.has_point() || emitter.has_volume() ? 0
                                                               : 1};
  if (result.end < result.start) return path.Field("end").Error("must not come before its start");
  if (emitter.lifetime_variance() > emitter.lifetime()) {
    return path.Field("lifetime_variance").Error("needs a lifetime that is at least as long");
  }
  RETURN_IF_ERROR(CompileKeys(scene, emitter, path, result));
  for (const v1::Burst& burst : emitter.bursts())
    result.bursts.push_back({TimeOf(scene, burst), burst.count()});
  const bool is_set = emitter.has_nozzle() ? emitter.has_speed() : emitter.has_rate();
  if (!is_set && result.bursts.empty() &&
      std::ranges::all_of(result.rate.keys,
                          [](const Track::Key& key) { return key.value.x == 0; })) {
    return path.Error(emitter.has_nozzle() ? "needs \"speed\"" : R"(needs "rate" or "bursts")");
  }
  return result;
}

}  // namespace spindrift::server
