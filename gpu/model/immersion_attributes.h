// The particle attributes of a scene in which a liquid may hold things that are thinner than a
// cell. See gpu/coupling/immersion.h.
#pragma once

#include "gpu/particles/schema.h"

namespace spindrift {

struct ImmersionAttributes {
  explicit ImmersionAttributes(Schema& schema)
      : start_velocity(schema.Declare<Vec3f>("immersion.start_velocity", Role::kScratch)),
        crowding(schema.Declare<float>("immersion.crowding", Role::kScratch)),
        reaction(schema.Declare<Vec3f>("immersion.reaction", Role::kScratch)) {}

  // The velocity at the start of the step. Unlike StepAttributes', no solver changes it.
  Attribute<Vec3f> start_velocity;
  // For a liquid particle: the sum of the weights with which immersed points sample it.
  Attribute<float> crowding;
  // For a strand's particle or a grain: the change of velocity that it gives a liquid particle of
  // unit weight.
  Attribute<Vec3f> reaction;
};

}  // namespace spindrift
