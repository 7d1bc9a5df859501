#pragma once

#include "gpu/expression/program.h"
#include "gpu/model/effects/selection.h"

namespace spindrift {

// Sets an attribute, or kills.
struct Rule {
  // A turn is given as angles, and stored as a quaternion.
  enum class Effect { kSetFloats, kSetInt, kSetOrientation, kKill };

  Effect effect = Effect::kKill;
  uint32_t first_word = 0;
  // A kill without one takes all that are selected.
  Program program;
  Selection selection;
};

}  // namespace spindrift
