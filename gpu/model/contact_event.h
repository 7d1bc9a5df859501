#pragma once

#include "gpu/math/vec3.h"

namespace spindrift {

// Reports one of three things: a particle has hit a collider that reports contacts, which happens
// at most once per particle per step; a rigid body has hit something; or a body's joint has broken.
struct ContactEvent {
  // The value of `collider`, `other` or `joint` in an event that involves none.
  static constexpr int32_t kNone = -1;

  double time;
  int64_t id;
  int32_t object;
  // An index into the model's colliders, or kNone.
  int32_t collider;
  // The contact point on the surface, and the surface's normal there.
  Vec3f position, normal;
  // The particle's velocity before the contact, relative to the surface.
  Vec3f velocity;
  // The other body's id, and the joint's number in the scene.
  int64_t other = kNone;
  int32_t joint = kNone;
};

}  // namespace spindrift
