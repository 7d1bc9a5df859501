#pragma once

#include "gpu/math/vec3.h"

namespace spindrift {

// A particle has struck a collider that reports it. It has one in a step at most.
struct ContactEvent {
  double time;
  int64_t id;
  int32_t object;
  // Among the model's colliders.
  int32_t collider;
  // On the surface.
  Vec3f position, normal;
  // The particle's before the contact, less the surface's.
  Vec3f velocity;
};

}  // namespace spindrift
