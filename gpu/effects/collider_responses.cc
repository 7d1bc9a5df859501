#include "gpu/effects/collider_responses.h"

#include "gpu/model/tuning/step.h"

namespace spindrift {

ColliderResponses::ColliderResponses(const Model& model, const EffectTables& tables,
                                     std::span<Device* const> devices,
                                     const std::vector<DeviceColliders>& colliders)
    : model_(model), tables_(tables), colliders_(colliders), reports_(model.ReportsContacts()) {
  for (Device* device : devices) events_.emplace_back(*device);
}

void ColliderResponses::Apply(const ParticleSpan& span, const TimeStep& step) {
  const ColliderView& colliders = colliders_[span.device_number].view();
  if (colliders.only_bounces) return;
  const Attribute<Vec3f> move_velocity =
      model_.HasLiquid() ? model_.fluid.trial_velocity : model_.core.velocity;
  span.Launch(
      "effects.touch_sorted",
      RespondToColliders{tables_.ViewOf(span, step, step.to), colliders, ReporterFor(span, step),
                         span.particles[move_velocity], model_.scale.spacing * kSweepRadiusSpacings,
                         model_.flip.has_value(), model_.gravity});
}

ContactReporter ColliderResponses::ReporterFor(const ParticleSpan& span, const TimeStep& step) {
  if (!reports_) return {};
  return {events_[span.device_number].ViewFor(span.domain), step.to};
}

absl::Status ColliderResponses::DrainEvents(std::vector<ContactEvent>& events) {
  for (AppendBuffer<ContactEvent>& reported : events_) RETURN_IF_ERROR(reported.Drain(events));
  return absl::OkStatus();
}

}  // namespace spindrift
