#pragma once

#include "gpu/math/vec3.h"

namespace spindrift {

// A particle has struck a collider that reports it, which it does once in a step at most; a rigid
// body has struck something; or its joint has broken.
struct ContactEvent {
  double time;
  int64_t id;
  int32_t object;
  // Among the model's colliders, or -1.
  int32_t collider;
  // On the surface.
  Vec3f position, normal;
  // The particle's before the contact, less the surface's.
  Vec3f velocity;
  // The other body's id, and the joint's number in the scene.
  int64_t other = -1;
  int32_t joint = -1;
};

}  // namespace spindrift
