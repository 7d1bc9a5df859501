// A bounding-volume hierarchy over triangles.
//
// A deforming mesh has two keys, and its vertices go in straight lines between them. The same blend
// of a node's two boxes holds its triangles, so the tree is fitted once a key and not once a step.
#pragma once

#include "gpu/device/view.h"
#include "gpu/geometry/triangle.h"

namespace spindrift {

struct BvhNode {
  Bounds bounds;
  // A leaf's triangles; or, where `count` is zero, the first of two adjacent children.
  int32_t first = 0;
  int32_t count = 0;
};

struct Bvh {
  In<BvhNode> nodes;
  In<Triangle> triangles;
  // Null for a mesh that keeps its form. Otherwise, the same at the next key, and the share of the
  // way there at which the mesh is seen.
  In<Bounds> next_bounds;
  In<Triangle> next_triangles;
  double share = 0;

  SD_INLINE bool deforms() const { return next_triangles.data != nullptr; }
  SD_INLINE Bvh SeenAt(double other_share) const {
    return {nodes, triangles, next_bounds, next_triangles, other_share};
  }
  SD_INLINE Triangle operator[](int32_t i) const {
    return deforms() ? Mix(triangles[i], next_triangles[i], share) : triangles[i];
  }
  SD_INLINE Bounds BoundsOf(int32_t node) const {
    return deforms() ? Mix(nodes[node].bounds, next_bounds[node], share) : nodes[node].bounds;
  }

  // Calls visit(triangle index) in every leaf that is not ruled out, cheapest branch first.
  // cost(bounds) rules a branch out by returning kFar, and may tighten as the search goes on.
  template <class Cost, class Visit>
  SD_INLINE void Search(const Cost& cost, const Visit& visit) const {
    SearchNodes([&](int32_t node) SD_LAMBDA { return cost(BoundsOf(node)); }, visit);
  }

  // The same, where `cost` takes a node's number.
  template <class Cost, class Visit>
  SD_INLINE void SearchNodes(const Cost& cost, const Visit& visit) const {
    // Splits are at the median, so 32 levels hold any count of triangles.
    int32_t pending[32];
    int depth = 0;
    pending[depth++] = 0;
    while (depth > 0) {
      int32_t index = pending[--depth];
      double least = cost(index);
      while (least < kFar && nodes[index].count == 0) {
        const int32_t child = nodes[index].first;
        const double left = cost(child);
        const double right = cost(child + 1);
        if (Max(left, right) < kFar) pending[depth++] = left <= right ? child + 1 : child;
        index = left <= right ? child : child + 1;
        least = Min(left, right);
      }
      const BvhNode& leaf = nodes[index];
      for (int32_t i = 0; least < kFar && i < leaf.count; ++i) visit(leaf.first + i);
    }
  }

  // Where from + t · along enters `bounds`, if it does for some t in [0, limit]; else kFar.
  static SD_INLINE double Entry(const Bounds& bounds, const Vec3d& from, const Vec3d& along,
                                double limit) {
    double enter = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const double low = bounds.min[axis] - from[axis];
      const double high = bounds.max[axis] - from[axis];
      if (along[axis] == 0) {
        if (low > 0 || high < 0) return kFar;
      } else {
        enter = Max(enter, Min(low / along[axis], high / along[axis]));
        limit = Min(limit, Max(low / along[axis], high / along[axis]));
      }
    }
    return enter <= limit ? enter : kFar;
  }

  // The first triangle that the segment passes through, or -1.
  SD_INLINE int32_t FirstCrossed(const Vec3d& from, const Vec3d& to) const {
    const Vec3d along = to - from;
    int32_t first = -1;
    double limit = 1;
    Search([&](const Bounds& bounds) SD_LAMBDA { return Entry(bounds, from, along, limit); },
           [&](int32_t i) SD_LAMBDA {
             const double t = (*this)[i].Crossing(from, along);
             if (t > limit) return;
             limit = t;
             first = i;
           });
    return first;
  }

  // The distance to the nearest triangle, or `limit` if that is less.
  SD_INLINE double Distance(const Vec3d& p, double limit) const {
    double squared = limit * limit;
    Search(
        [&](const Bounds& bounds) SD_LAMBDA {
          const double gap = bounds.DistanceSquared(p);
          return gap < squared ? gap : kFar;
        },
        [&](int32_t i) SD_LAMBDA {
          const Vec3d away = p - (*this)[i].Closest(p);
          squared = Min(squared, Dot(away, away));
        });
    return Sqrt(squared);
  }
};

// The inside of a mesh's closed shells.
struct Solid {
  Bvh bvh;
  // Not zero for the triangles of those shells.
  In<int32_t> closed;
};

// Whether the shells wind around `p`. Overlapping shells unite, and one that faces inwards within
// another is a cavity.
SD_OUTLINE bool IsInside(const Solid& solid, const Vec3d& p) {
  // A ray through an edge counts it twice, so three rays in unrelated directions vote.
  const Vec3d rays[] = {
      {0.9137, 0.3529, 0.2011}, {-0.2719, 0.8951, 0.3533}, {0.3313, -0.2237, -0.9161}};
  if (solid.bvh.BoundsOf(0).DistanceSquared(p) > 0) return false;
  int votes = 0;
  for (const Vec3d& ray : rays) {
    int winding = 0;
    solid.bvh.Search([&](const Bounds& bounds)
                         SD_LAMBDA { return Bvh::Entry(bounds, p, ray, kFar); },
                     [&](int32_t i) SD_LAMBDA {
                       const Triangle triangle = solid.bvh[i];
                       if (solid.closed[i] == 0 || triangle.Crossing(p, ray) == kFar) return;
                       winding += Dot(triangle.Normal(), ray) > 0 ? 1 : -1;
                     });
    votes += winding != 0 ? 1 : -1;
    if (Abs(votes) == 2) break;
  }
  return votes > 0;
}

}  // namespace spindrift
