// A collider as kernels see it, over one interval of time.
#pragma once

#include "gpu/geometry/distance_field.h"
#include "gpu/geometry/pose.h"

namespace spindrift {

struct ContactMaterial {
  double friction = 0;
  double restitution = 0;
};

struct PlacedCollider {
  Primitive primitive;
  // In place of the primitive where `is_mesh`.
  DistanceField field;
  bool is_mesh = false;
  // A container is a shell: it keeps each particle on the side where it is. Meshes always do.
  bool is_container = false;
  bool moves = false;
  ContactMaterial material;

  Pose start, end;
  double inverse_duration = 0;
  // Holds the surface throughout the interval.
  Bounds swept;
  // No part of it moves farther than this.
  double travel = 0;

  // The velocity of the collider's material at a point in its own space.
  SD_INLINE Vec3d VelocityAt(const Vec3d& local) const {
    return moves ? (end.to_world(local) - start.to_world(local)) * inverse_duration : Vec3d{};
  }
};

struct ColliderView {
  In<PlacedCollider> colliders;
  int32_t count = 0;
  // The largest of their travels.
  double travel = 0;
};

}  // namespace spindrift
