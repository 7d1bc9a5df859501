#pragma once

#include "gpu/collider/sweep.h"
#include "gpu/particles/position.h"

namespace spindrift {

// Puts the particles that a collider's new shape has appeared around on its nearest surface, unless
// another collider is in the way.
struct Evict {
  ColliderView colliders;
  // Among the model's colliders.
  int32_t number;
  LengthScale scale;
  PositionView position;
  // Null, or Fly's, which the new shape has made untrue.
  Out<float> room;

  SD_INLINE void operator()(int32_t i) const {
    if (room.data != nullptr) room.Set(i, 0);
    int32_t index = 0;
    while (colliders.colliders[index].number != number) ++index;
    const PlacedCollider& collider = colliders.colliders[index];
    if (collider.is_container || collider.response.kills()) return;
    const double radius = scale.spacing / 2;
    const Vec3d start = scale.ToMetres(position[i]);
    Vec3d end = start;
    // The nearest surface may be one between two convex pieces.
    for (int tries = 0; tries < 8; ++tries) {
      const Surface way_out = WayOut(collider, collider.start.to_local(end));
      if (way_out.distance >= 0) break;
      const Surface surface = collider.start.ToWorld(way_out);
      end += surface.normal * (radius - surface.distance);
    }
    if (end == start) return;
    Sweep sweep(start, end, {}, radius / 2, {});
    sweep.Resolve(colliders,
                  [&](const PlacedCollider& other) SD_LAMBDA { return other.number != number; });
    const Position moved = position[i] + scale.ToUnits(sweep.end() - start);
    if (InsideWorld(moved)) position.Set(i, moved);
  }

 private:
  // Its distance is negative inside.
  static SD_INLINE Surface WayOut(const PlacedCollider& collider, const Vec3d& local) {
    if (!collider.is_mesh) return collider.primitive.OutermostFace(local);
    const Bvh& bvh = collider.field.bvh;
    if (!IsInside({bvh, collider.closed}, local)) return {};
    // A field with no octree looks at any distance.
    Surface nearest{1e15, {0, -1, 0}};
    FindNearest({.bvh = bvh}, bvh, local, nearest);
    return {-nearest.distance, -nearest.normal};
  }
};

}  // namespace spindrift
