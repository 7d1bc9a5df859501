// A collider as kernels see it, over one interval of time.
#pragma once

#include "gpu/collider/collider_tree.h"
#include "gpu/geometry/distance_field.h"
#include "gpu/geometry/pose.h"
#include "gpu/model/collider_response.h"

namespace spindrift {

struct PlacedCollider {
  // Among the model's colliders.
  int32_t number = 0;
  Primitive primitive;
  // In place of the primitive where `is_mesh`. One that deforms is seen at the interval's start.
  DistanceField field;
  In<int32_t> closed;
  bool is_mesh = false;
  // A container is a shell: it keeps each particle on the side where it is. Meshes always do.
  bool is_container = false;
  bool moves = false;
  ContactMaterial material;
  Response response;

  Pose start, end;
  double inverse_duration = 0;
  // Of a mesh that deforms: Bvh::share at the end, and the farthest that a vertex goes in its own
  // space.
  double end_share = 0;
  double max_slide = 0;
  // Holds the surface throughout the interval.
  Bounds swept;
  // No part of it moves farther than this.
  double travel = 0;

  SD_INLINE Bvh bvh_at_end() const { return field.bvh.SeenAt(end_share); }

  // How far deformation takes a point of a triangle over the interval, in the collider's own space.
  // `seen` is the mesh at the moment that the point is given for.
  SD_INLINE Vec3d SlideOf(const Bvh& seen, int32_t triangle, const Vec3d& point) const {
    if (max_slide == 0) return {};
    const Vec3d weights = seen[triangle].WeightsOf(point);
    return (seen.next_triangles[triangle].Weighted(weights) -
            seen.triangles[triangle].Weighted(weights)) *
           (end_share - field.bvh.share);
  }

  // The velocity of the collider's material at a point in its own space.
  SD_INLINE Vec3d VelocityAt(const Vec3d& local, const Vec3d& slide = {}) const {
    return moves ? (end.to_world(local) - start.to_world(local - slide)) * inverse_duration
                 : Vec3d{};
  }
};

struct ColliderView {
  In<PlacedCollider> colliders;
  int32_t count = 0;
  // Of those that do not kill.
  int32_t wall_count = 0;
  // Null where there are few.
  In<ColliderNode> tree;
  // The largest of their travels.
  double travel = 0;
  // Whether all of them only bounce.
  bool is_plain = true;

  // Calls visit(index, collider), in order, for each whose swept bounds are near. `is_near` must
  // hold for a box that contains one that it holds for. A visit may change what it holds for.
  template <class IsNear, class Visit>
  SD_INLINE void ForEachNear(const IsNear& is_near, const Visit& visit) const {
    for (int32_t i = 0; i < count;) {
      if (is_near(colliders[i].swept)) {
        visit(i, colliders[i]);
        ++i;
      } else {
        i = tree.data == nullptr ? i + 1 : NextNearCollider(tree, i, count, is_near);
      }
    }
  }
};

}  // namespace spindrift
