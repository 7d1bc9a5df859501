// Attributes that any kind of particle may have, whichever solver moves it.
#pragma once

#include "gpu/math/quaternion.h"
#include "gpu/particles/schema.h"

namespace spindrift {

struct AgeAttributes {
  explicit AgeAttributes(Schema& schema)
      : age(schema.Declare<float>("age", Role::kPublicState)),
        lifetime(schema.Declare<float>("lifetime", Role::kPublicState)) {}

  // In seconds. A particle dies when its age reaches its lifetime.
  Attribute<float> age, lifetime;
};

struct RotationAttributes {
  explicit RotationAttributes(Schema& schema)
      : orientation(schema.Declare<Quaternion<float>>("orientation", Role::kPublicState)),
        spin(schema.Declare<Vec3f>("spin", Role::kPublicState)) {}

  // The column of the orientation's x, y, z or w.
  Attribute<float> OrientationPart(int part) const { return {orientation.column + part}; }

  Attribute<Quaternion<float>> orientation;
  // The angular velocity, in degrees a second.
  Attribute<Vec3f> spin;
};

}  // namespace spindrift
