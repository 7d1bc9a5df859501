// What rigid bodies carry from step to step beside their particles, in host memory.
#pragma once

#include <vector>

#include "gpu/math/quaternion.h"

namespace spindrift {

// A velocity and a spin in radians, or a rate or a sum of those.
struct Twist {
  Vec3f linear = {}, angular = {};
  float unused[2] = {};

  SD_INLINE Twist operator+(const Twist& b) const {
    return {linear + b.linear, angular + b.angular};
  }
  SD_INLINE Twist operator-(const Twist& b) const {
    return {linear - b.linear, angular - b.angular};
  }
  SD_INLINE Twist operator*(float s) const { return {linear * s, angular * s}; }
  SD_INLINE Vec3f At(const Vec3f& arm) const { return linear + Cross(angular, arm); }
  // About the square of the most that it is within `reach`.
  SD_INLINE float Square(float reach) const {
    return Dot(linear, linear) + Dot(angular, angular) * reach * reach;
  }
};

// What a body carries from step to step beside its particle.
struct BodyState {
  int64_t id = 0;
  // For how long it has been nearly at rest.
  float rest_seconds = 0;
  int16_t is_asleep = 0;
  // Whether it had a contact or a joint in its last step.
  int16_t is_held = 0;
  // Its acceleration by outside forces when it was last awake.
  Twist load;

  void Wake() {
    rest_seconds = 0;
    is_asleep = 0;
  }
};

// Between a body and another, or the world. Checkpoints hold it as it is.
struct Manifold {
  struct Point {
    // In the first body's own axes.
    Vec3f arm;
    float gap;
    // Of a collider, along the normal.
    float speed;
    // In newtons, from the last substep.
    float force;
  };

  // While the two have hardly moved on each other, it is not looked for again.
  static constexpr uint32_t kLasts = 1;
  static constexpr uint32_t kHasTouched = 2;
  static constexpr uint32_t kDropped = 4;
  static constexpr uint32_t kSticks = 8;

  // The first body as seen from the second when this was found, and the normal in the same axes.
  Vec3d offset;
  Quaternion<float> rotation;
  Vec3f normal;
  // See Patch.
  Vec3f shift;
  // A collider's velocity and spin there, and what a rule adds to that velocity.
  Vec3f carried;
  float carried_spin;
  Vec3f belt;
  float friction, restitution;
  // The force and the torque of friction.
  Vec3f grip;
  float torque;
  uint32_t flags;
  int32_t count;
  // The number of its collider, or -1.
  int32_t collider;
  Point points[4];
};

// A manifold with what it is between. The second piece is -1 for a collider.
struct SavedManifold {
  int64_t ids[2];
  int32_t pieces[2];
  Manifold manifold;
};

// Forces and torques from the last substep. Checkpoints hold it as it is.
struct JointState {
  struct OfFreedom {
    float low, high, motor, spring;
    // An angle, with all its whole turns.
    float value;
  };

  int32_t is_broken;
  float locks[6];
  OfFreedom freedoms[2];
  Vec3f friction;
};

struct RigidState {
  // In the order of their ids.
  std::vector<BodyState> bodies;
  // In the order of their pairs.
  std::vector<SavedManifold> manifolds;
  // One for each of the model's.
  std::vector<JointState> joints;
};

// Checkpoints hold their bytes, so a change to one needs a new version of that format.
static_assert(sizeof(BodyState) == 48 && sizeof(SavedManifold) == 248 && sizeof(JointState) == 80);

}  // namespace spindrift
