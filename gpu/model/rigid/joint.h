// A joint between two rigid bodies, or between a body and the world.
#pragma once

#include "gpu/expression/program.h"
#include "gpu/math/quaternion.h"

namespace spindrift {

// One way in which a joint is free, in radians or in metres.
struct Freedom {
  // What its motor's expressions see beside the first body's attributes, as Machine::Run's extras.
  enum Extra { kValue, kRate, kExtras };

  double low = -kFar, high = kFar;
  double stiffness = 0, damping = 0, rest = 0;
  Program speed, target, force;

  SD_INLINE bool has_motor() const { return speed.components + target.components > 0; }
  SD_INLINE bool has_spring() const { return stiffness + damping > 0; }
  SD_INLINE bool is_idle() const {
    return low <= -kFar && high >= kFar && !has_motor() && !has_spring();
  }
};

// It is the first body that moves on the second. Each has a frame, and at the start those are one.
// A ball twists about x, and then swings; a hinge and a slider have x as their axis; a dual hinge
// turns about the second's x, and then about the first's y.
struct Joint {
  enum class Kind { kBall, kHinge, kDualHinge, kSlider, kFixed, kSpring };

  Kind kind = Kind::kBall;
  // The second is -1 for the world.
  int64_t ids[2] = {-1, -1};
  // In each body's own axes.
  Vec3d anchors[2] = {};
  Quaternion<float> frames[2] = {};
  Freedom freedoms[2];
  // A ball's torque against any turn.
  double friction = 0;
  double break_force = kFar, break_torque = kFar;
  // Among the scene's joints, or -1 for a ragdoll's.
  int32_t number = -1;
  bool collides = false;

  SD_INLINE bool can_break() const { return Min(break_force, break_torque) < kFar; }
  SD_INLINE bool is_angular() const { return kind != Kind::kSlider && kind != Kind::kSpring; }
};

}  // namespace spindrift
