// The GJK algorithm (Gilbert, Johnson and Keerthi 1988), which finds the distance between two
// convex cores as the distance from the origin to their Minkowski difference.
#pragma once

#include "gpu/geometry/convex/convex.h"

namespace spindrift {

// The result of a distance query between two shapes, a and b.
struct Separation {
  // The distance is negative if the shapes overlap.
  double distance = kFar;
  // The unit direction in which a would move to get away from b.
  Vec3d normal = {0, 1, 0};
  // The witness point on a.
  Vec3d point = {};
};

// A point of the Minkowski difference a - b, with the point of a that it came from.
struct SupportPoint {
  Vec3d difference, on_a;

  static SD_INLINE SupportPoint Of(const Convex& a, const Convex& b, const Vec3d& direction) {
    const Vec3d on_a = CoreSupport(a, direction);
    return {on_a - CoreSupport(b, -direction), on_a};
  }
};

// The fewest support points whose hull contains the point that is nearest to the origin so far.
struct Simplex {
  SupportPoint vertices[4];
  int count = 0;
  SupportPoint nearest = {};

  // Adds a vertex, and drops those that the nearest point does not need. Returns false if the
  // simplex encloses the origin.
  SD_INLINE bool Add(const SupportPoint& vertex) {
    Simplex all = *this;
    all.vertices[all.count++] = vertex;
    const SupportPoint* c = all.vertices;
    double min_square = kFar;
    Consider(vertex, vertex, vertex, {1, 0, 0}, min_square);
    // The nearest point is on a feature that includes the new vertex, so only those are tested.
    for (int i = 0; i < all.count - 1; ++i) {
      const Vec3d edge = c[i].difference - vertex.difference;
      const double t = -Dot(vertex.difference, edge) / Dot(edge, edge);
      if (t > 0 && t < 1) Consider(vertex, c[i], c[i], {1 - t, t, 0}, min_square);
      for (int j = 0; j < i; ++j) {
        const Vec3d weights =
            Triangle{vertex.difference, c[i].difference, c[j].difference}.Barycentric({});
        if (Smallest(weights) > 0) Consider(vertex, c[i], c[j], weights, min_square);
      }
    }
    return all.count < 4 || !EnclosesOrigin(c);
  }

 private:
  SD_INLINE void Consider(const SupportPoint& a, const SupportPoint& b, const SupportPoint& c,
                          const Vec3d& weights, double& min_square) {
    const Vec3d point = Triangle{a.difference, b.difference, c.difference}.PointAt(weights);
    if (!(Dot(point, point) < min_square)) return;
    min_square = Dot(point, point);
    nearest = {point, Triangle{a.on_a, b.on_a, c.on_a}.PointAt(weights)};
    vertices[0] = a;
    vertices[1] = b;
    vertices[2] = c;
    count = weights.z > 0 ? 3 : weights.y > 0 ? 2 : 1;
  }

  static SD_INLINE bool EnclosesOrigin(const SupportPoint* c) {
    const Vec3d low = Cross(c[0].difference, c[1].difference);
    const Vec3d high = Cross(c[2].difference, c[3].difference);
    const Vec3d three = {Dot(high, c[1].difference), -Dot(high, c[0].difference),
                         Dot(low, c[3].difference)};
    const double last = -Dot(low, c[2].difference);
    return Min(Smallest(three), last) > 0 || Max(Largest(three), last) < 0;
  }
};

// Returns a distance of zero if the cores touch or overlap. As soon as they are known to be more
// than `limit` apart, it returns a separating plane that proves it, whose distance is a lower
// bound.
SD_OUTLINE Separation CoreDistance(const Convex& a, const Convex& b, double limit) {
  // A curved shape may converge slowly. The best estimate so far is returned at this iteration.
  constexpr int kMaxIterations = 48;
  // The search ends when its upper and lower bounds on the distance agree to this relative error.
  constexpr double kRelativeTolerance = 1e-7;
  // Cores count as touching within this fraction of their size, where rounding error would decide
  // the normal.
  constexpr double kTouchTolerance = 1e-8;
  Simplex simplex;
  simplex.Add(SupportPoint::Of(a, b, b.centre() - a.centre()));
  const double touching = kTouchTolerance * Length(simplex.nearest.difference) +
                          kTouchTolerance * Length(simplex.nearest.on_a - a.centre());
  for (int iteration = 0;; ++iteration) {
    const auto [difference, on_a] = simplex.nearest;
    const double distance = Length(difference);
    if (distance <= touching) return {0};
    const Vec3d normal = difference / distance;
    const SupportPoint vertex = SupportPoint::Of(a, b, -normal);
    const double lower_bound = Dot(vertex.difference, normal);
    if (lower_bound > limit) return {lower_bound, normal, vertex.on_a};
    if (distance - lower_bound <= kRelativeTolerance * distance + touching / 16 ||
        iteration == kMaxIterations)
      return {distance, normal, on_a};
    if (!simplex.Add(vertex)) return {0};
    if (Length(simplex.nearest.difference) >= distance) return {distance, normal, on_a};
  }
}

}  // namespace spindrift
