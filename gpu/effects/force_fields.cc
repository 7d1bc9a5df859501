#include "gpu/effects/force_fields.h"

#include "gpu/effects/rule_kernels.h"

namespace spindrift {
namespace {

Field FieldAt(const Animated<Field>& animated, double time) {
  Field field = WithRegionAt(animated, time);
  const Affine to_world = animated.motion.At(time);
  const Vec3d vector = Cast<double>(field.vector);
  field.centre = Cast<float>(to_world(Cast<double>(field.centre)));
  field.vector = Cast<float>(DirectionOr(to_world.Linear(vector), {}) * Length(vector));
  return field;
}

}  // namespace

ForceFields::ForceFields(const Model& model, const EffectTables& tables,
                         std::span<Device* const> devices, Transport& transport)
    : fields_(model.effects.value().fields),
      scale_(model.scale),
      tables_(tables),
      flock_(devices, transport) {
  for (Device* device : devices) lists_.emplace_back(*device);
}

void ForceFields::Place(const TimeStep& step) {
  placed_.clear();
  for (const Animated<Field>& field : fields_) {
    if (!field.effect.is_flock) placed_.push_back(FieldAt(field, step.middle()));
  }
  for (Buffer<Field>& list : lists_) list.Assign(placed_);
}

absl::Status ForceFields::SteerFlocks(std::span<const ParticleSpan> spans, const TimeStep& step) {
  const auto view_of = [&](const ParticleSpan& span) {
    return tables_.ViewOf(span, step, step.from);
  };
  for (const Animated<Field>& field : fields_) {
    if (field.effect.is_flock)
      RETURN_IF_ERROR(flock_.Steer(FieldAt(field, step.from), scale_, spans, view_of));
  }
  return absl::OkStatus();
}

void ForceFields::Apply(const ParticleSpan& span, const TimeStep& step) const {
  span.Launch(
      span.is_rigid ? "effects.push_bodies" : "effects.push_sorted",
      ApplyFieldForces{tables_.ViewOf(span, step, step.middle()), ListOn(span.device_number)});
}

}  // namespace spindrift
