#pragma once

#include "gpu/expression/program.h"
#include "gpu/model/effects/selection.h"

namespace spindrift {

// The weights of Reynolds's flocking rules. See Field.Flock in scene.proto.
struct Flocking {
  double radius, gap, separation, alignment, cohesion;
  // The speed that members tend to, in m/s. It counts only where `has_speed` is set.
  double speed;
  bool has_speed;
};

// A force field, as it stands during one step.
struct Field {
  // An index into FieldKinds (gpu/effects/field_kinds.h). A flock does not use it.
  int32_t kind = 0;
  float magnitude = 0;
  // β in exp(-β · r), where r is the distance from the centre.
  float attenuation = 0;
  Vec3f centre = {};
  // The kind gives these their meaning. The field's transform rotates the vector.
  Vec3f vector = {};
  float parameters[4] = {};
  uint32_t seed = 0;
  // The compiled expression of a field that has one.
  Program program;
  // A flock is steered by a kernel of its own, and is never in a FieldList.
  bool is_flock = false;
  Flocking flocking = {};
  Selection selection;
};

}  // namespace spindrift
