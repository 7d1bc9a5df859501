#pragma once

#include "gpu/collider/sweep.h"
#include "gpu/model/tuning/collider.h"
#include "gpu/particles/position.h"

namespace spindrift {

// Depenetration: moves each particle that is inside one collider to that collider's nearest
// surface, unless another collider is in the way. It is for particles that a new shape has appeared
// around, and for those that are born inside a mesh.
struct Evict {
  ColliderView colliders;
  // The collider's index in the model.
  int32_t evicting_index;
  LengthScale scale;
  PositionView position;
  // Each particle's cached distance that it can fly without meeting a collider, or null if the
  // scene has none. A new shape makes that distance wrong, so it is reset.
  Out<float> clearance;

  SD_INLINE void operator()(int32_t i) const {
    if (clearance.data != nullptr) clearance.Set(i, 0);
    int32_t index = 0;
    while (colliders.colliders[index].model_index != evicting_index) ++index;
    const PlacedCollider& collider = colliders.colliders[index];
    if (collider.is_container || collider.response.kills()) return;
    const double radius = scale.spacing / 2;
    const Vec3d start = scale.ToMetres(position[i]);
    Vec3d end = start;
    for (int moves = 0; moves < kMaxEvictionMoves; ++moves) {
      const Surface exit_surface = ExitSurface(collider, collider.start.to_local(end));
      if (exit_surface.distance >= 0) break;
      const Surface surface = collider.start.ToWorld(exit_surface);
      end += surface.normal * (radius - surface.distance);
    }
    if (end == start) return;
    Sweep sweep(start, end, {}, radius / 2, {});
    sweep.Resolve(colliders, [&](const PlacedCollider& other)
                                 SD_LAMBDA { return other.model_index != evicting_index; });
    const Position moved = position[i] + scale.ToUnits(sweep.end() - start);
    if (InsideWorld(moved)) position.Set(i, moved);
  }

 private:
  // Returns the surface to leave through, in the collider's own space. Its distance is negative if
  // the point is inside.
  static SD_INLINE Surface ExitSurface(const PlacedCollider& collider, const Vec3d& local) {
    if (!collider.is_mesh) return collider.primitive.OutermostFace(local);
    const Bvh& bvh = collider.field.bvh;
    if (!IsInside({bvh, collider.closed}, local)) return {};
    // A field with no octree searches the BVH, which has no limit on range. The square of this
    // distance is kFar.
    constexpr double kAnyDistance = 1e15;
    Surface nearest{kAnyDistance, {0, -1, 0}};
    FindNearest({.bvh = bvh}, bvh, local, nearest);
    return {-nearest.distance, -nearest.normal};
  }
};

}  // namespace spindrift
