#include "gpu/effects/faults.h"

#include <absl/strings/str_format.h>

#include "gpu/effects/effect_views.h"

namespace spindrift {

absl::Status ExplainFault(int64_t peak, const Model& model) {
  const auto index = static_cast<size_t>(peak & INT32_MAX);
  switch (static_cast<Fault>(peak >> 32)) {
    case Fault::kNone:
      break;
    case Fault::kLeftWorld:
      return absl::OutOfRangeError(absl::StrFormat(
          "\"%s\" reached the edge of the world, %.0f m from the origin at this spacing; give it a "
          "lifetime, or catch it with a collider or a kill",
          model.objects[index].name, model.scale.world_radius()));
    case Fault::kFieldNotFinite:
      return absl::OutOfRangeError(absl::StrFormat(
          "the fields give \"%s\" a velocity that is not finite; look for a division by zero, or "
          "the root or logarithm of a negative number, in their expressions",
          model.objects[index].name));
    case Fault::kRuleNotFinite: {
      const EffectsModel& effects = model.effects.value();
      const size_t births = effects.birth_rules.size();
      return absl::OutOfRangeError(
          (index < births ? effects.birth_rules[index] : effects.step_rules[index - births]).name +
          " gives a value that is not finite; look for a division by zero, or the root or "
          "logarithm of a negative number");
    }
  }
  return absl::OkStatus();
}

}  // namespace spindrift
