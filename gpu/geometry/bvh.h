// A bounding-volume hierarchy (BVH) over triangles, and the queries on it.
//
// A deforming mesh holds two keyframes, and its vertices move linearly between them. Interpolating
// a node's two boxes gives a box that contains its interpolated triangles, so the tree is refitted
// once a keyframe and not once a step.
#pragma once

#include "gpu/device/view.h"
#include "gpu/geometry/triangle.h"

namespace spindrift {

struct BvhNode {
  Bounds bounds;
  // In a leaf, this is the range of its triangles. In an inner node, `count` is zero and `first` is
  // the first of its two adjacent children.
  int32_t first = 0;
  int32_t count = 0;
};

struct Bvh {
  // What a query returns when it finds no triangle.
  static constexpr int32_t kNoTriangle = -1;

  In<BvhNode> nodes;
  In<Triangle> triangles;
  // The nodes' bounds and the triangles at the next keyframe. They are null if the mesh is rigid.
  In<Bounds> next_bounds;
  In<Triangle> next_triangles;
  // The time at which queries see the mesh, from 0 at this keyframe to 1 at the next.
  double fraction = 0;

  SD_INLINE bool deforms() const { return next_triangles.data != nullptr; }
  SD_INLINE Bvh AtFraction(double other_fraction) const {
    return {nodes, triangles, next_bounds, next_triangles, other_fraction};
  }
  SD_INLINE Triangle operator[](int32_t i) const {
    return deforms() ? Mix(triangles[i], next_triangles[i], fraction) : triangles[i];
  }
  SD_INLINE Bounds BoundsOf(int32_t node) const {
    return deforms() ? Mix(nodes[node].bounds, next_bounds[node], fraction) : nodes[node].bounds;
  }

  // Calls visit(triangle index) for every leaf that is not pruned, taking the cheaper branch first.
  // cost(bounds) prunes a branch by returning kFar, and may prune more as the search goes on.
  template <class Cost, class Visit>
  SD_INLINE void Search(const Cost& cost, const Visit& visit) const {
    SearchNodes([&](int32_t node) SD_LAMBDA { return cost(BoundsOf(node)); }, visit);
  }

  // Like Search, but `cost` takes a node's index.
  template <class Cost, class Visit>
  SD_INLINE void SearchNodes(const Cost& cost, const Visit& visit) const {
    // Nodes are split at the median, so a stack of 32 levels is enough for any number of triangles.
    int32_t stack[32];
    int depth = 0;
    stack[depth++] = 0;
    while (depth > 0) {
      int32_t index = stack[--depth];
      double min_cost = cost(index);
      while (min_cost < kFar && nodes[index].count == 0) {
        const int32_t child = nodes[index].first;
        const double left = cost(child);
        const double right = cost(child + 1);
        if (Max(left, right) < kFar) stack[depth++] = left <= right ? child + 1 : child;
        index = left <= right ? child : child + 1;
        min_cost = Min(left, right);
      }
      const BvhNode& leaf = nodes[index];
      for (int32_t i = 0; min_cost < kFar && i < leaf.count; ++i) visit(leaf.first + i);
    }
  }

  // The slab test. Returns the least t in [0, limit] at which from + t · direction is inside
  // `bounds`, or kFar if there is none.
  static SD_INLINE double Entry(const Bounds& bounds, const Vec3d& from, const Vec3d& direction,
                                double limit) {
    double enter = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const double low = bounds.min[axis] - from[axis];
      const double high = bounds.max[axis] - from[axis];
      if (direction[axis] == 0) {
        if (low > 0 || high < 0) return kFar;
      } else {
        enter = Max(enter, Min(low / direction[axis], high / direction[axis]));
        limit = Min(limit, Max(low / direction[axis], high / direction[axis]));
      }
    }
    return enter <= limit ? enter : kFar;
  }

  // Returns the first triangle that the segment passes through, or kNoTriangle.
  SD_INLINE int32_t FirstCrossed(const Vec3d& from, const Vec3d& to) const {
    const Vec3d direction = to - from;
    int32_t first = kNoTriangle;
    double limit = 1;
    Search([&](const Bounds& bounds) SD_LAMBDA { return Entry(bounds, from, direction, limit); },
           [&](int32_t i) SD_LAMBDA {
             const double t = (*this)[i].IntersectRay(from, direction);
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
struct MeshInterior {
  Bvh bvh;
  // For each triangle, this is non-zero if it belongs to a closed shell.
  In<int32_t> closed;
};

// Tests whether `p` has a non-zero winding number. So overlapping shells form their union, and a
// shell that faces inwards within another is a cavity.
SD_OUTLINE bool IsInside(const MeshInterior& interior, const Vec3d& p) {
  // A ray through an edge counts both of its triangles, so the answer is a majority vote of three
  // rays in unrelated directions.
  const Vec3d rays[] = {
      {0.9137, 0.3529, 0.2011}, {-0.2719, 0.8951, 0.3533}, {0.3313, -0.2237, -0.9161}};
  if (interior.bvh.BoundsOf(0).DistanceSquared(p) > 0) return false;
  int votes = 0;
  for (const Vec3d& ray : rays) {
    int winding = 0;
    interior.bvh.Search([&](const Bounds& bounds)
                            SD_LAMBDA { return Bvh::Entry(bounds, p, ray, kFar); },
                        [&](int32_t i) SD_LAMBDA {
                          const Triangle triangle = interior.bvh[i];
                          if (interior.closed[i] == 0 || triangle.IntersectRay(p, ray) == kFar)
                            return;
                          winding += Dot(triangle.Normal(), ray) > 0 ? 1 : -1;
                        });
    votes += winding != 0 ? 1 : -1;
    if (Abs(votes) == 2) break;
  }
  return votes > 0;
}

}  // namespace spindrift
