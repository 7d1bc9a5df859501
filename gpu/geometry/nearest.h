// Finds the point of a mesh that is nearest to a query point.
#pragma once

#include "gpu/geometry/distance_field.h"
#include "gpu/geometry/primitive.h"

namespace spindrift {

// Caches the triangles that could be the nearest to any point within `slack` of an earlier query's
// point. A resting particle is pushed out by a tiny distance and tested again, and with this cache
// the second test needs no search.
struct NearestCache {
  static constexpr int kCapacity = 12;
  // The slack, as a fraction of the query's search distance.
  static constexpr double kSlackFraction = 1.0 / 64;

  // Identifies the mesh that the triangles belong to.
  const BvhNode* mesh = nullptr;
  Vec3d centre;
  double slack;
  // If this exceeds kCapacity, the list is incomplete and cannot be used.
  int count;
  int32_t triangles[kCapacity];

  SD_INLINE bool Covers(const Bvh& bvh, const Vec3d& p) const {
    return mesh == bvh.nodes.data && count <= kCapacity &&
           Dot(p - centre, p - centre) <= slack * slack;
  }
};

// Looks for a point of the mesh that is nearer to `p` than `surface.distance`. If there is one, it
// updates `surface` and returns the triangle; otherwise it returns Bvh::kNoTriangle. Calls that
// share a cache must see each mesh at one instant, and must not search farther than the call
// before.
SD_OUTLINE int32_t FindNearest(const DistanceField& field, const Bvh& bvh, const Vec3d& p,
                               Surface& surface, NearestCache* cache = nullptr) {
  const bool is_cached = cache != nullptr && cache->Covers(bvh, p);
  const FieldCell cell = is_cached ? FieldCell{} : field.CellAt(p);
  const bool fills_cache = cache != nullptr && cell.count == FieldCell::kUseBvh;
  const double slack = fills_cache ? surface.distance * NearestCache::kSlackFraction : 0;
  if (fills_cache) {
    cache->mesh = bvh.nodes.data;
    cache->centre = p;
    cache->slack = slack;
    cache->count = 0;
  }

  int32_t found = Bvh::kNoTriangle;
  Vec3d nearest = {};
  double range = surface.distance + slack;
  const auto visit = [&](int32_t i) SD_LAMBDA {
    const Vec3d away = p - bvh[i].Closest(p);
    if (Dot(away, away) >= range * range) return;
    if (fills_cache && ++cache->count <= NearestCache::kCapacity)
      cache->triangles[cache->count - 1] = i;
    if (Dot(away, away) >= surface.distance * surface.distance) return;
    nearest = away;
    surface.distance = Length(away);
    range = Min(range, surface.distance + 2 * slack);
    found = i;
  };
  if (cell.count == FieldCell::kUseBvh) {
    bvh.Search(
        [&](const Bounds& bounds) SD_LAMBDA {
          const double squared = bounds.DistanceSquared(p);
          return squared < range * range ? squared : kFar;
        },
        visit);
  } else {
    for (int32_t i = 0; i < (is_cached ? cache->count : cell.count); ++i) {
      visit(is_cached ? cache->triangles[i] : field.triangle_indices[cell.first + i]);
    }
  }
  if (found != Bvh::kNoTriangle) surface.normal = DirectionOr(nearest, surface.normal);
  return found;
}

}  // namespace spindrift
