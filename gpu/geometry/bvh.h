// A bounding-volume hierarchy over triangles.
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

  // Calls visit(triangle index) in every leaf that is not ruled out, cheapest branch first.
  // cost(bounds) rules a branch out by returning kFar, and may tighten as the search goes on.
  template <class Cost, class Visit>
  SD_INLINE void Search(const Cost& cost, const Visit& visit) const {
    // Splits are at the median, so 32 levels hold any count of triangles.
    int32_t pending[32];
    int depth = 0;
    pending[depth++] = 0;
    while (depth > 0) {
      int32_t index = pending[--depth];
      double least = cost(nodes[index].bounds);
      while (least < kFar && nodes[index].count == 0) {
        const int32_t child = nodes[index].first;
        const double left = cost(nodes[child].bounds);
        const double right = cost(nodes[child + 1].bounds);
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
             const double t = triangles[i].Crossing(from, along);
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
          const Vec3d away = p - triangles[i].Closest(p);
          squared = Min(squared, Dot(away, away));
        });
    return Sqrt(squared);
  }
};

}  // namespace spindrift
