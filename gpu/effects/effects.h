// The parts that a scene's fields, rules, responding colliders and plain particles add to a step.
#pragma once

#include "gpu/effects/attribute_rules.h"
#include "gpu/effects/ballistic_solver.h"

namespace spindrift {

struct Effects {
  // `colliders` has one entry for each device. All must outlive this.
  Effects(const Model& model, std::span<Device* const> devices, Transport& transport,
          const std::vector<DeviceColliders>& colliders)
      : tables(model, devices),
        fields(model, tables, devices, transport),
        rules(model, tables),
        responses(model, tables, devices, colliders),
        ballistic(model, tables, fields, responses, devices, colliders) {}

  EffectTables tables;
  ForceFields fields;
  AttributeRules rules;
  ColliderResponses responses;
  BallisticSolver ballistic;
};

}  // namespace spindrift
