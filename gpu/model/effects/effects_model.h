// The part of a model that describes emitters, whitewater, force fields and attribute rules.
#pragma once

#include "gpu/model/effects/emitter.h"
#include "gpu/model/effects/field.h"
#include "gpu/model/effects/rule.h"
#include "gpu/model/effects/whitewater_source.h"
#include "gpu/particles/schema.h"

namespace spindrift {

struct EffectAttributes {
  explicit EffectAttributes(Schema& schema)
      : free_distance(schema.Declare<float>("room", Role::kPrivateState)),
        first_word(schema.column_count()) {}

  // How far a plain particle can go without meeting a collider, in metres. Checkpoints store it
  // under the name "room", so that name cannot change.
  Attribute<float> free_distance;
  // Rules read and write the columns from this one on. Those are the orientation, the spin and
  // `whitewater`, where the scene has them, and then the scene's own attributes.
  int first_word;
  std::optional<Attribute<int32_t>> whitewater;
};

// A field or a rule, with its keyed motion and the region that it is limited to.
template <class Effect>
struct Animated {
  std::string name;
  // The field or rule before `motion` is applied.
  Effect effect;
  Motion motion;
  std::optional<Shape> region;
};

struct EffectsModel {
  EffectAttributes attributes;
  uint32_t seed = 0;
  // The instructions of every expression. A Program is a range of them.
  std::vector<Instruction> code;
  // The object indices of every Selection, one range after another.
  std::vector<int32_t> listed_objects;
  // The regions that are meshes. Selection refers to them by index.
  std::vector<Shape> region_meshes;
  std::vector<Emitter> emitters;
  std::vector<WhitewaterSource> whitewater;
  std::vector<Animated<Field>> fields;
  // Each list runs in order: `birth_rules` on new particles, and `step_rules` on all particles
  // after every step.
  std::vector<Animated<Rule>> birth_rules, step_rules;
  // The birth rules for the initial particles. Each leaves out the objects whose listed points
  // already give its attribute.
  std::vector<Animated<Rule>> seed_rules;
};

}  // namespace spindrift
