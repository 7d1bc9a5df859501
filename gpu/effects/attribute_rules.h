// Runs the scene's expressions that set attributes or kill particles. Each call may tally deaths
// and a Fault.
#pragma once

#include "gpu/effects/effect_tables.h"

namespace spindrift {

class AttributeRules {
 public:
  // Both arguments must outlive this.
  AttributeRules(const Model& model, const EffectTables& tables)
      : effects_(model.effects.value()), tables_(tables) {}

  // For the particles that the scene starts with.
  void RunOnSeeds(const ParticleSpan& span, const TimeStep& step) const {
    Run(effects_.seed_rules, 0, span, step, {});
  }
  // For new particles. It skips the rules of the attributes that start at the `given` columns.
  void RunOnBirths(const ParticleSpan& span, const TimeStep& step,
                   std::span<const int> given) const {
    Run(effects_.birth_rules, 0, span, step, given);
  }
  // For every particle, at the end of each step.
  void RunUpdates(const ParticleSpan& span, const TimeStep& step) const {
    Run(effects_.step_rules, static_cast<int32_t>(effects_.birth_rules.size()), span, step, {});
  }

 private:
  // A Fault names a rule by its number. These rules are numbered upwards from `first_number`.
  void Run(const std::vector<Animated<Rule>>& rules, int32_t first_number, const ParticleSpan& span,
           const TimeStep& step, std::span<const int> given) const;

  const EffectsModel& effects_;
  const EffectTables& tables_;
};

}  // namespace spindrift
