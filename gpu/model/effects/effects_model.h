// The effects' part of a model.
#pragma once

#include "gpu/model/effects/emitter.h"
#include "gpu/model/effects/field.h"
#include "gpu/model/effects/rule.h"
#include "gpu/model/effects/whitewater_source.h"
#include "gpu/particles/schema.h"

namespace spindrift {

struct EffectAttributes {
  explicit EffectAttributes(Schema& schema)
      : room(schema.Declare<float>("room", Role::kPrivateState)),
        first_word(schema.column_count()) {}

  // How far a plain particle can go without meeting a collider, in metres.
  Attribute<float> room;
  // Rules read and write the columns from this one on. Those are the orientation, the spin and
  // `whitewater`, where the scene has them, and then the scene's own attributes.
  int first_word;
  std::optional<Attribute<int32_t>> whitewater;
};

// A field or a rule, with what moves it and its region.
template <class Effect>
struct Animated {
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
  // The meshes among the regions.
  std::vector<Shape> solids;
  std::vector<Emitter> emitters;
  std::vector<WhitewaterSource> whitewater;
  std::vector<Animated<Field>> fields;
  // Each list runs in order: the first on new particles, and the second on all after every step.
  std::vector<Animated<Rule>> birth_rules, step_rules;
  // For the seeds: the birth rules, each without the objects whose points bring its attribute.
  std::vector<Animated<Rule>> seed_rules;
};

}  // namespace spindrift
