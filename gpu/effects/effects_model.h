// The effects' part of a model.
#pragma once

#include "gpu/effects/emitter.h"
#include "gpu/effects/rule_kernels.h"
#include "gpu/particles/schema.h"

namespace spindrift {

struct EffectAttributes {
  explicit EffectAttributes(Schema& schema)
      : age(schema.Declare<float>("age", Role::kPublicState)),
        lifetime(schema.Declare<float>("lifetime", Role::kPublicState)),
        room(schema.Declare<float>("room", Role::kPrivateState)),
        first_word(schema.plane_count()) {}

  Attribute<float> age, lifetime;
  // See Fly.
  Attribute<float> room;
  // The planes from here on are the scene's own attributes.
  int first_word;
};

// A field or a rule, with what moves it and its region.
template <class Effect>
struct Staged {
  std::string name;
  // Before the motion.
  Effect effect;
  Motion motion;
  std::optional<Shape> region;
};

struct EffectsModel {
  EffectAttributes attributes;
  uint32_t seed = 0;
  std::vector<Instruction> code;
  std::vector<int32_t> listed_objects;
  std::vector<Emitter> emitters;
  std::vector<Staged<Field>> fields;
  // Each list runs in order: the first on new particles, and the second on all after every step.
  std::vector<Staged<Rule>> birth_rules, step_rules;
};

}  // namespace spindrift
