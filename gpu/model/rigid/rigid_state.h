// The state that rigid bodies keep from step to step besides their particles' attributes: sleep,
// contact manifolds and joint forces.
#pragma once

#include <vector>

#include "gpu/math/quaternion.h"

namespace spindrift {

// A linear and an angular velocity, the latter in radians. It also holds accelerations and
// displacements.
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
  // The velocity of the point at `arm` from the centre of mass.
  SD_INLINE Vec3f At(const Vec3f& arm) const { return linear + Cross(angular, arm); }
  // Approximates the square of the top speed of any point within `radius` of the centre of mass.
  SD_INLINE float SpeedSquared(float radius) const {
    return Dot(linear, linear) + Dot(angular, angular) * radius * radius;
  }
};

// One body's sleep state.
struct BodyState {
  int64_t id = 0;
  // How long the body has been nearly at rest.
  float rest_seconds = 0;
  int16_t is_asleep = 0;
  // Whether the body had a contact or a joint in its last step.
  int16_t is_constrained = 0;
  // The acceleration by external forces when the body was last awake. A change from it wakes the
  // body.
  Twist external_acceleration;

  void Wake() {
    rest_seconds = 0;
    is_asleep = 0;
  }
};

// A persistent contact manifold between two bodies, or a body and a collider: up to four points
// that share a normal. Checkpoints store its bytes.
struct Manifold {
  struct Point {
    // The point's position in the first body's local axes.
    Vec3f arm;
    float gap;
    // The collider's velocity at the point, along the normal.
    float collider_speed;
    // The normal force in the last substep, in newtons. It warm starts the next step.
    float force;
  };

  // The narrow phase may skip this manifold while the two bodies have hardly moved on each other.
  static constexpr uint32_t kReusable = 1;
  // The contact has pushed since it last opened, so its start has been reported.
  static constexpr uint32_t kHasTouched = 2;
  // A contact rule has disabled the contact.
  static constexpr uint32_t kDropped = 4;
  // The contact is with a sticky collider, and may pull.
  static constexpr uint32_t kSticks = 8;

  static constexpr int32_t kNoCollider = -1;

  // The pose of the first body in the second's axes when the manifold was found, and the normal in
  // the same axes.
  Vec3d offset;
  Quaternion<float> rotation;
  Vec3f normal;
  // See ContactPatch::impact_offset.
  Vec3f impact_offset;
  // The collider's tangential velocity at the contact, and its angular velocity about the normal.
  Vec3f collider_velocity;
  float collider_spin;
  // What a contact rule adds to the surface's velocity, as for a conveyor belt.
  Vec3f surface_velocity;
  float friction, restitution;
  // The force of friction in the last substep, and its torque about the normal.
  Vec3f friction_force;
  float friction_torque;
  uint32_t flags;
  int32_t count;
  // The collider's index in the model, or kNoCollider between two bodies.
  int32_t collider;
  Point points[4];
};

// A manifold with the ids of its bodies and the indices of their pieces.
struct SavedManifold {
  // The second id and the second piece of a manifold with a collider.
  static constexpr int32_t kCollider = -1;

  int64_t ids[2];
  int32_t pieces[2];
  Manifold manifold;
};

// A joint's forces and torques in the last substep, which warm start the next. Checkpoints store
// its bytes.
struct JointState {
  struct Dof {
    // The forces of the two limits, the motor and the spring.
    float low, high, motor, spring;
    // The coordinate. An angle is unwrapped: it counts whole revolutions.
    float value;
  };

  int32_t is_broken;
  // The force along each row of JointPose::locks.
  float locks[6];
  Dof dofs[2];
  Vec3f friction;
};

// The state of all the bodies, in host memory.
struct RigidState {
  // Sorted by id.
  std::vector<BodyState> bodies;
  // Sorted by pair.
  std::vector<SavedManifold> manifolds;
  // One for each of the model's joints.
  std::vector<JointState> joints;
};

// Checkpoints store these structs' bytes, so a change to one needs a new version of that format.
static_assert(sizeof(BodyState) == 48 && sizeof(SavedManifold) == 248 && sizeof(JointState) == 80);

}  // namespace spindrift
