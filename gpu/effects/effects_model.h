// The effects' part of a model.
#pragma once

#include "gpu/effects/emitter.h"
#include "gpu/effects/rule_kernels.h"
#include "gpu/particles/schema.h"
#include "gpu/whitewater/whitewater_source.h"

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
  // The planes from here on are those that rules read and write: these, where the scene has them,
  // and then its own attributes.
  int first_word;
  std::optional<Attribute<Quaternion<float>>> orientation;
  // Degrees a second.
  std::optional<Attribute<Vec3f>> spin;
  std::optional<Attribute<int32_t>> whitewater;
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
  // The meshes among the regions.
  std::vector<Shape> solids;
  std::vector<Emitter> emitters;
  std::vector<WhitewaterSource> whitewater;
  std::vector<Staged<Field>> fields;
  // Each list runs in order: the first on new particles, and the second on all after every step.
  std::vector<Staged<Rule>> birth_rules, step_rules;
  // For the seeds: the birth rules, each without the objects whose points bring its attribute.
  std::vector<Staged<Rule>> seed_rules;
};

}  // namespace spindrift
