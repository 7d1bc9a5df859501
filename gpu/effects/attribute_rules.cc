#include "gpu/effects/attribute_rules.h"

#include <algorithm>

#include "gpu/effects/rule_kernels.h"

namespace spindrift {

void AttributeRules::Run(const std::vector<Animated<Rule>>& rules, int32_t first_number,
                         const ParticleSpan& span, const TimeStep& step,
                         std::span<const int> given) const {
  for (const Animated<Rule>& rule : rules) {
    const int32_t number = first_number++;
    const auto column = static_cast<int>(effects_.attributes.first_word + rule.effect.first_word);
    if (std::ranges::count(given, column) > 0) continue;
    span.Launch("effects.rule",
                RunRule{tables_.ViewOf(span, step, step.to), WithRegionAt(rule, step.to), number});
  }
}

}  // namespace spindrift
