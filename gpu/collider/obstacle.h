// Continuous collision detection (CCD) between one particle and one collider, at any speed of
// either.
//
// The test is made on the particle's path relative to the collider. That path runs from the
// particle's start, carried along with the collider to the end of the step, to the particle's own
// end.
#pragma once

#include "gpu/collider/placed_collider.h"
#include "gpu/geometry/moving_triangle.h"
#include "gpu/geometry/nearest.h"
#include "gpu/model/tuning/collider.h"

namespace spindrift {

struct Obstacle {
  // The plane that the path's end must be moved in front of, and the end's signed distance from it.
  Surface surface;
  // How far deformation moves the contact point; see PlacedCollider::DisplacementAt.
  Vec3d displacement = {};
};

// Sets `obstacle` to the first triangle of a deforming mesh that the path passes through. If there
// is none, `obstacle` is left unchanged.
SD_INLINE void SweepDeformingMesh(const PlacedCollider& collider, const Vec3d& from,
                                  const Vec3d& to, Obstacle& obstacle) {
  const Bvh& before = collider.field.bvh;
  const Bvh after = collider.bvh_at_end();
  PointTriangleHit first;
  int32_t crossed = Bvh::kNoTriangle;
  before.SearchNodes(
      [&](int32_t node) SD_LAMBDA {
        // The point and the box both move linearly, so a point that is beyond one side of the box
        // at both ends of the step is beyond it throughout.
        const Bounds start = before.BoundsOf(node);
        const Bounds end = after.BoundsOf(node);
        const double gap =
            Largest(Max(Min(start.min - from, end.min - to), Min(from - start.max, to - end.max)));
        if (gap > 0) return kFar;
        return Bvh::Entry({Min(start.min, end.min), Max(start.max, end.max)}, from, to - from,
                          Min(first.fraction, 1.0));
      },
      [&](int32_t i) SD_LAMBDA {
        const PointTriangleHit hit = SweepPointTriangle(before[i], after[i], from, to);
        if (hit.fraction >= first.fraction) return;
        first = hit;
        crossed = i;
      });
  if (crossed == Bvh::kNoTriangle) return;
  const Triangle triangle = after[crossed];
  const Bvh at_impact =
      before.AtFraction(before.fraction + (after.fraction - before.fraction) * first.fraction);
  const Vec3d normal = DirectionOr(triangle.Normal(), at_impact[crossed].Normal()) * first.side;
  // The particle may end in front of the triangle's plane, beside the triangle, and still have
  // passed through the mesh. So its distance is capped at zero.
  obstacle = {{Min(Dot(to - triangle.a, normal), 0.0), DirectionOr(normal, {0, 1, 0})},
              collider.DisplacementAt(at_impact, crossed, Mix(from, to, first.fraction))};
}

// Sweeps a particle against a mesh. The arguments and the result are in the collider's own space.
SD_OUTLINE Obstacle MeshObstacle(const PlacedCollider& collider, const Vec3d& from, const Vec3d& to,
                                 double radius, NearestCache* cache = nullptr) {
  const Bvh bvh = collider.bvh_at_end();
  Obstacle obstacle{{radius, DirectionOr(from - to, {0, 1, 0})}};
  Surface& nearest = obstacle.surface;
  if (const int32_t found = FindNearest(collider.field, bvh, to, nearest, cache);
      found != Bvh::kNoTriangle) {
    obstacle.displacement =
        collider.DisplacementAt(bvh, found, to - nearest.normal * nearest.distance);
  } else {
    nearest.normal = {0, 1, 0};
  }
  // A path that is shorter than the distance to the nearest triangle cannot cross any triangle.
  if (Length(to - from) + collider.max_displacement < nearest.distance * kTouchingFraction)
    return obstacle;
  if (collider.max_displacement > 0) {
    SweepDeformingMesh(collider, from, to, obstacle);
  } else if (const int32_t crossed = bvh.FirstCrossed(from, to); crossed != Bvh::kNoTriangle) {
    const Triangle triangle = bvh[crossed];
    Vec3d normal = DirectionOr(triangle.Normal(), {0, 1, 0});
    if (Dot(to - from, normal) > 0) normal = -normal;
    nearest = {Dot(to - triangle.a, normal), normal};
  }
  return obstacle;
}

// Sweeps a particle against the outside of a primitive, by conservative advancement. A convex solid
// lies behind the tangent plane at its nearest point, so the path is free as far as that plane.
// Advancing from plane to plane converges on the first contact.
SD_OUTLINE Surface PrimitiveObstacle(const Primitive& primitive, const Pose& pose, Vec3d point,
                                     const Vec3d& end, double radius) {
  for (int advance = 0;; ++advance) {
    const Surface plane = pose.ToWorld(primitive.Nearest(pose.to_local(point)));
    const double at_end = plane.distance + Dot(end - point, plane.normal);
    if (at_end >= radius * kTouchingFraction || plane.distance <= radius * kSweepStopRadii ||
        advance == kMaxSweepAdvances) {
      return {at_end, plane.normal};
    }
    point += (end - point) * ((plane.distance - radius) / (plane.distance - at_end));
  }
}

// Sweeps a particle against any collider. `from` is in the collider's own space at the start of the
// step. `end` and the resulting surface are in world space. The path is free if the surface's
// distance is at least radius · kTouchingFraction.
SD_INLINE Obstacle FindObstacle(const PlacedCollider& collider, const Vec3d& from, const Vec3d& end,
                                double radius, NearestCache* cache = nullptr) {
  const Pose& pose = collider.end;
  const Vec3d to = pose.to_local(end);
  if (collider.is_mesh) {
    const Obstacle local = MeshObstacle(collider, from, to, radius / pose.min_scale, cache);
    return {pose.ToWorld(local.surface), local.displacement};
  }
  if (collider.is_container && collider.primitive.OutermostFace(from).distance <= 0) {
    // A container's inside is convex, so a path that starts and ends inside it never left it.
    const Surface face = collider.primitive.OutermostFace(to);
    return {pose.ToWorld({-face.distance, -face.normal})};
  }
  return {PrimitiveObstacle(collider.primitive, pose, pose.to_world(from), end, radius)};
}

// Like FindObstacle, but for a particle at its position at the start of the step, with no path.
SD_OUTLINE Obstacle ObstacleAtStart(const PlacedCollider& collider, const Vec3d& from,
                                    double radius) {
  Obstacle obstacle{{radius / collider.start.min_scale, {0, 1, 0}}};
  Surface& nearest = obstacle.surface;
  if (!collider.is_mesh) {
    nearest = collider.primitive.Nearest(from);
    if (collider.is_container && nearest.distance <= 0)
      nearest = {-nearest.distance, -nearest.normal};
  } else if (const int32_t found = FindNearest(collider.field, collider.field.bvh, from, nearest);
             found != Bvh::kNoTriangle) {
    obstacle.displacement = collider.DisplacementAt(collider.field.bvh, found,
                                                    from - nearest.normal * nearest.distance);
  }
  nearest = collider.start.ToWorld(nearest);
  return obstacle;
}

}  // namespace spindrift
