#include "gpu/effects/ballistic_solver.h"

#include "gpu/effects/rule_kernels.h"
#include "gpu/model/tuning/step.h"

namespace spindrift {

BallisticSolver::BallisticSolver(const Model& model, const EffectTables& tables,
                                 const ForceFields& fields, ColliderResponses& responses,
                                 std::span<Device* const> devices,
                                 const std::vector<DeviceColliders>& colliders)
    : model_(model),
      tables_(tables),
      fields_(fields),
      responses_(responses),
      colliders_(colliders) {
  std::vector<ParticleSphere> spheres;
  spheres.reserve(model.objects.size());
  for (const Object& object : model.objects) {
    // A sorted particle is ballistic only in the step of its birth, and is swept with the radius
    // that it will have later.
    spheres.push_back(object.plain ? ParticleSphere{model.scale.spacing / 2, *object.plain}
                                   : ParticleSphere{model.scale.spacing * kSweepRadiusSpacings,
                                                    {0, object.liquid.restitution}});
  }
  for (Device* device : devices) spheres_.emplace_back(*device, spheres);
}

void BallisticSolver::Move(const ParticleSpan& span, const TimeStep& step) {
  const EffectAttributes& attributes = model_.effects.value().attributes;
  const int device = span.device_number;
  ParticleSet& p = span.particles;
  span.Launch(
      "effects.fly",
      MoveBallistic{tables_.ViewOf(span, step, step.middle()), fields_.ListOn(device),
                    Cast<float>(model_.gravity), colliders_[device].view(), spheres_[device],
                    p[attributes.free_distance], responses_.ReporterFor(span, step),
                    model_.rotation ? p[model_.rotation->spin] : VectorOut{},
                    attributes.whitewater ? p[*attributes.whitewater] : Out<int32_t>{}});
}

void BallisticSolver::Rotate(const ParticleSpan& span, const TimeStep& step) const {
  if (!model_.rotation) return;
  ParticleSet& p = span.particles;
  const auto part = [&](int i) { return p[model_.rotation->OrientationPart(i)]; };
  span.Launch("effects.turn", IntegrateOrientation{p[model_.aging.value().age],
                                                   p[model_.rotation->spin],
                                                   {part(0), part(1), part(2), part(3)},
                                                   static_cast<float>(step.seconds())});
}

}  // namespace spindrift
