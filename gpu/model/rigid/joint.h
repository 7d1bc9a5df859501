// A joint between two rigid bodies, or between a body and the world.
#pragma once

#include "gpu/expression/program.h"
#include "gpu/math/quaternion.h"

namespace spindrift {

// One degree of freedom of a joint, with its limits, spring and motor. Its coordinate is in radians
// or in metres.
struct JointDof {
  // The variables that the motor's expressions can read besides the first body's attributes. They
  // are passed as Machine::Run's extras.
  enum Extra { kValue, kRate, kExtras };

  // The limits of the coordinate.
  double low = -kFar, high = kFar;
  double stiffness = 0, damping = 0, rest = 0;
  // The motor's speed, its target coordinate and its maximum force. Any of them may be empty.
  Program speed, target, force;

  SD_INLINE bool has_motor() const { return speed.components + target.components > 0; }
  SD_INLINE bool has_spring() const { return stiffness + damping > 0; }
  // Whether there is no limit, motor or spring to solve.
  SD_INLINE bool is_idle() const {
    return low <= -kFar && high >= kFar && !has_motor() && !has_spring();
  }
};

// A joint describes the motion of the first body relative to the second. Each body has a joint
// frame, and the two frames coincide at the start.
//
// A ball joint twists about x and then swings. A hinge and a slider have x as their axis. A dual
// hinge rotates about the second frame's x, and then about the first frame's y.
struct Joint {
  enum class Kind { kBall, kHinge, kDualHinge, kSlider, kFixed, kSpring };

  static constexpr int64_t kWorldId = -1;
  static constexpr int32_t kUnnumbered = -1;

  Kind kind = Kind::kBall;
  // The bodies' ids. Only the second may be kWorldId.
  int64_t ids[2] = {kWorldId, kWorldId};
  // The anchors and the joint frames are in each body's local axes.
  Vec3d anchors[2] = {};
  Quaternion<float> frames[2] = {};
  JointDof dofs[2];
  // The friction torque with which a ball joint resists any rotation.
  double friction = 0;
  double break_force = kFar, break_torque = kFar;
  // The joint's index among those that the scene lists. A ragdoll's joints are kUnnumbered.
  int32_t number = kUnnumbered;
  // Whether the two bodies still collide with each other.
  bool collides = false;

  SD_INLINE bool can_break() const { return Min(break_force, break_torque) < kFar; }
  SD_INLINE bool is_angular() const { return kind != Kind::kSlider && kind != Kind::kSpring; }
};

}  // namespace spindrift
