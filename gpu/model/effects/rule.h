#pragma once

#include "gpu/expression/program.h"
#include "gpu/model/effects/selection.h"

namespace spindrift {

// An expression that sets an attribute of the selected particles, or kills them.
struct Rule {
  // kSetOrientation takes a rotation as angles, and stores it as a quaternion.
  enum class Effect { kSetFloats, kSetInt, kSetOrientation, kKill };

  Effect effect = Effect::kKill;
  // The attribute's first column, counted from EffectAttributes::first_word.
  uint32_t first_word = 0;
  // A kill with an empty program kills every selected particle.
  Program program;
  Selection selection;
};

}  // namespace spindrift
