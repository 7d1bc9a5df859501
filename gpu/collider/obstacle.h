// What one collider puts in a particle's way, however fast either moves.
//
// The test is made on the path relative to the collider: from the particle's start, carried along
// with the collider to the end of the step, to its own end.
#pragma once

#include "gpu/collider/placed_collider.h"
#include "gpu/geometry/moving_triangle.h"
#include "gpu/geometry/nearest.h"

namespace spindrift {

// Leaves room for rounding, so that a particle just pushed out is not found in contact again.
inline constexpr double kTouching = 0.999;

struct Obstacle {
  // The plane that the path's end must be moved in front of, with the end's distance from it.
  Surface surface;
  // See PlacedCollider::SlideOf.
  Vec3d slide = {};
};

// Leaves `obstacle` alone if the path passes through no triangle of the deforming mesh.
SD_INLINE void FindFirstPassage(const PlacedCollider& collider, const Vec3d& from, const Vec3d& to,
                                Obstacle& obstacle) {
  const Bvh& before = collider.field.bvh;
  const Bvh after = collider.bvh_at_end();
  Passage first;
  int32_t crossed = -1;
  before.SearchNodes(
      [&](int32_t node) SD_LAMBDA {
        // A point that is beyond one side of a box at both ends of the step is so throughout.
        const Bounds start = before.BoundsOf(node);
        const Bounds end = after.BoundsOf(node);
        const double gap =
            Largest(Max(Min(start.min - from, end.min - to), Min(from - start.max, to - end.max)));
        if (gap > 0) return kFar;
        return Bvh::Entry({Min(start.min, end.min), Max(start.max, end.max)}, from, to - from,
                          Min(first.share, 1.0));
      },
      [&](int32_t i) SD_LAMBDA {
        const Passage passage = FindPassage(before[i], after[i], from, to);
        if (passage.share >= first.share) return;
        first = passage;
        crossed = i;
      });
  if (crossed < 0) return;
  const Triangle triangle = after[crossed];
  const Bvh then = before.SeenAt(before.share + (after.share - before.share) * first.share);
  const Vec3d normal = DirectionOr(triangle.Normal(), then[crossed].Normal()) * first.side;
  // It may have come back to the front of the plane, beside the triangle, and still be through.
  obstacle = {{Min(Dot(to - triangle.a, normal), 0.0), DirectionOr(normal, {0, 1, 0})},
              collider.SlideOf(then, crossed, Mix(from, to, first.share))};
}

// In the collider's own space.
SD_OUTLINE Obstacle MeshObstacle(const PlacedCollider& collider, const Vec3d& from, const Vec3d& to,
                                 double radius, Shortlist* shortlist = nullptr) {
  const Bvh bvh = collider.bvh_at_end();
  Obstacle obstacle{{radius, DirectionOr(from - to, {0, 1, 0})}};
  Surface& nearest = obstacle.surface;
  if (const int32_t found = FindNearest(collider.field, bvh, to, nearest, shortlist); found >= 0) {
    obstacle.slide = collider.SlideOf(bvh, found, to - nearest.normal * nearest.distance);
  } else {
    nearest.normal = {0, 1, 0};
  }
  // A path that is shorter than the way to the nearest triangle crosses none.
  if (Length(to - from) + collider.max_slide < nearest.distance * kTouching) return obstacle;
  if (collider.max_slide > 0) {
    FindFirstPassage(collider, from, to, obstacle);
  } else if (const int32_t crossed = bvh.FirstCrossed(from, to); crossed >= 0) {
    const Triangle triangle = bvh[crossed];
    Vec3d normal = DirectionOr(triangle.Normal(), {0, 1, 0});
    if (Dot(to - from, normal) > 0) normal = -normal;
    nearest = {Dot(to - triangle.a, normal), normal};
  }
  return obstacle;
}

// A convex solid lies behind the tangent plane at its nearest point, so the path is free as far as
// that plane. Advancing from plane to plane converges on the first touch.
SD_OUTLINE Surface SolidObstacle(const Primitive& solid, const Pose& pose, Vec3d point,
                                 const Vec3d& end, double radius) {
  for (int advance = 0;; ++advance) {
    const Surface plane = pose.ToWorld(solid.Nearest(pose.to_local(point)));
    const double at_end = plane.distance + Dot(end - point, plane.normal);
    if (at_end >= radius * kTouching || plane.distance <= radius * 1.01 || advance == 16) {
      return {at_end, plane.normal};
    }
    point += (end - point) * ((plane.distance - radius) / (plane.distance - at_end));
  }
}

// `from` is in the collider's own space at the start. `end` and the surface are in the world. The
// path is free if the surface's distance is at least radius · kTouching.
SD_INLINE Obstacle FindObstacle(const PlacedCollider& collider, const Vec3d& from, const Vec3d& end,
                                double radius, Shortlist* shortlist = nullptr) {
  const Pose& pose = collider.end;
  const Vec3d to = pose.to_local(end);
  if (collider.is_mesh) {
    const Obstacle local = MeshObstacle(collider, from, to, radius / pose.min_scale, shortlist);
    return {pose.ToWorld(local.surface), local.slide};
  }
  if (collider.is_container && collider.primitive.OutermostFace(from).distance <= 0) {
    // The inside is convex, so a path that ends there never left.
    const Surface face = collider.primitive.OutermostFace(to);
    return {pose.ToWorld({-face.distance, -face.normal})};
  }
  return {SolidObstacle(collider.primitive, pose, pose.to_world(from), end, radius)};
}

// The same for a particle where it stands at the start, without a path.
SD_OUTLINE Obstacle ObstacleAtStart(const PlacedCollider& collider, const Vec3d& from,
                                    double radius) {
  Obstacle obstacle{{radius / collider.start.min_scale, {0, 1, 0}}};
  Surface& nearest = obstacle.surface;
  if (!collider.is_mesh) {
    nearest = collider.primitive.Nearest(from);
    if (collider.is_container && nearest.distance <= 0)
      nearest = {-nearest.distance, -nearest.normal};
  } else if (const int32_t found = FindNearest(collider.field, collider.field.bvh, from, nearest);
             found >= 0) {
    obstacle.slide =
        collider.SlideOf(collider.field.bvh, found, from - nearest.normal * nearest.distance);
  }
  nearest = collider.start.ToWorld(nearest);
  return obstacle;
}

}  // namespace spindrift
