#include "gpu/flip/nozzles.h"

#include <numbers>

namespace spindrift {

void FindMouths(const Model& model, int32_t layer, const TimeStep& step,
                std::vector<NozzleMouth>& mouths) {
  mouths.clear();
  if (!model.effects) return;
  const double spacing = model.scale.spacing;
  for (const Emitter& emitter : model.effects->emitters) {
    const Object& object = model.objects[emitter.object];
    const double per_metre = emitter.source.per_metre();
    const double speed = emitter.speed.At(step.middle()).x;
    if (per_metre == 0 || !object.is_liquid() || object.layer != layer || !(speed > 0) ||
        step.middle() < emitter.start || step.middle() > emitter.end)
      continue;
    const Affine from = emitter.source.shape().PoseAt(step.from).to_world;
    const Affine to = emitter.source.shape().PoseAt(step.to).to_world;
    const Vec3d direction = DirectionOr(from.Linear(Axis(1)), Axis(1));
    mouths.push_back({from.offset, direction,
                      spacing * Sqrt(per_metre * spacing / std::numbers::pi),
                      Cast<float>(direction * speed + emitter.velocity +
                                  (to.offset - from.offset) * (emitter.inherit / step.seconds()))});
  }
}

}  // namespace spindrift
