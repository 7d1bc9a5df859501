#include "gpu/effects/effect_tables.h"

namespace spindrift {

EffectTables::OnDevice::OnDevice(Device& device, const EffectsModel& effects)
    : code(device, effects.code),
      listed_objects(device, effects.listed_objects),
      region_meshes(device) {
  std::vector<MeshInterior> views;
  views.reserve(effects.region_meshes.size());
  for (const Shape& shape : effects.region_meshes)
    views.push_back(meshes.emplace_back(device, *shape.mesh()).interior());
  region_meshes.Assign(views);
}

EffectTables::EffectTables(const Model& model, std::span<Device* const> devices) : model_(model) {
  for (Device* device : devices) on_devices_.emplace_back(*device, model.effects.value());
}

EffectView EffectTables::ViewOf(const ParticleSpan& span, const TimeStep& step, double time) const {
  ParticleSet& p = span.particles;
  const OnDevice& device = on_devices_[span.device_number];
  const EffectsModel& effects = model_.effects.value();
  EffectView view{{.code = device.code,
                   .id = p[model_.core.id],
                   .lifetime = p[model_.aging.value().lifetime],
                   .time = static_cast<float>(time),
                   .step_seconds = static_cast<float>(step.seconds()),
                   .seed = effects.seed,
                   .step_seed = HashCombine(effects.seed, static_cast<uint32_t>(step.number))},
                  device.listed_objects,
                  device.region_meshes,
                  model_.scale,
                  span.is_sorted,
                  p[model_.core.position],
                  p[model_.core.velocity],
                  p[model_.core.object],
                  p[model_.aging.value().age]};
  const int first = effects.attributes.first_word;
  for (int column = first; column < model_.schema.column_count(); ++column)
    view.machine.words[column - first] = p.column(column);
  return view;
}

}  // namespace spindrift
