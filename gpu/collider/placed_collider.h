// A collider as kernels see it, over one interval of time.
#pragma once

#include "gpu/collider/collider_tree.h"
#include "gpu/geometry/distance_field.h"
#include "gpu/geometry/pose.h"
#include "gpu/model/collider_response.h"

namespace spindrift {

struct PlacedCollider {
  // The collider's index in the model.
  int32_t model_index = 0;
  Primitive primitive;
  // If `is_mesh`, these replace the primitive. A deforming mesh is seen at the interval's start.
  DistanceField field;
  In<int32_t> closed;
  bool is_mesh = false;
  // A container is a thin shell, which keeps each particle on the side where it already is. A mesh
  // always does that, whether or not this is set.
  bool is_container = false;
  bool moves = false;
  ContactMaterial material;
  Response response;

  Pose start, end;
  double inverse_duration = 0;
  // For a deforming mesh: Bvh::fraction at the interval's end, and the farthest that any vertex
  // moves in the collider's own space.
  double end_fraction = 0;
  double max_displacement = 0;
  // This box contains the surface throughout the interval.
  Bounds swept;
  // No part of the collider moves farther than this during the interval.
  double travel = 0;

  SD_INLINE Bvh bvh_at_end() const { return field.bvh.AtFraction(end_fraction); }

  // Returns how far deformation moves a point of a triangle over the interval, in the collider's
  // own space. `bvh` is the mesh at the instant for which the point is given.
  SD_INLINE Vec3d DisplacementAt(const Bvh& bvh, int32_t triangle, const Vec3d& point) const {
    if (max_displacement == 0) return {};
    const Vec3d weights = bvh[triangle].Barycentric(point);
    return (bvh.next_triangles[triangle].PointAt(weights) -
            bvh.triangles[triangle].PointAt(weights)) *
           (end_fraction - field.bvh.fraction);
  }

  // Returns the world velocity of the collider's material at a point in its own space.
  // `displacement` is the result of DisplacementAt for that point.
  SD_INLINE Vec3d VelocityAt(const Vec3d& local, const Vec3d& displacement = {}) const {
    return moves ? (end.to_world(local) - start.to_world(local - displacement)) * inverse_duration
                 : Vec3d{};
  }
};

struct ColliderView {
  In<PlacedCollider> colliders;
  int32_t count = 0;
  // The number of colliders that act as walls, which is all but those that kill.
  int32_t wall_count = 0;
  // This is null if there are fewer than kMinCollidersForTree colliders.
  In<ColliderNode> tree;
  // The largest PlacedCollider::travel.
  double travel = 0;
  // Whether no collider sticks, kills or reports.
  bool only_bounces = true;

  // Calls visit(index, collider), in order, for each collider whose swept bounds satisfy `is_near`.
  // If `is_near` accepts a box, it must accept every box that contains it. A visit may change which
  // boxes it accepts.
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
