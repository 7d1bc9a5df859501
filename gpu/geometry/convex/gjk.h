// The distance between two convex cores (Gilbert, Johnson and Keerthi 1988).
#pragma once

#include "gpu/geometry/convex/convex.h"

namespace spindrift {

// How two solids stand to each other.
struct Separation {
  // Negative where they overlap.
  double distance = kFar;
  // The way in which the first would leave the second.
  Vec3d normal = {0, 1, 0};
  // On the first.
  Vec3d point = {};
};

// A point of the first core less one of the second.
struct Difference {
  Vec3d between, on_first;

  static SD_INLINE Difference Farthest(const Convex& a, const Convex& b, const Vec3d& direction) {
    const Vec3d on_first = CoreSupport(a, direction);
    return {on_first - CoreSupport(b, -direction), on_first};
  }
};

// The fewest differences whose hull holds the point nearest to the origin so far.
struct Simplex {
  Difference corners[4];
  int count = 0;
  Difference nearest = {};

  // Returns false if the origin is inside.
  SD_INLINE bool Add(const Difference& corner) {
    Simplex all = *this;
    all.corners[all.count++] = corner;
    const Difference* c = all.corners;
    double least = kFar;
    Consider(corner, corner, corner, {1, 0, 0}, least);
    // The nearest point is on a face that has the new corner.
    for (int i = 0; i < all.count - 1; ++i) {
      const Vec3d edge = c[i].between - corner.between;
      const double share = -Dot(corner.between, edge) / Dot(edge, edge);
      if (share > 0 && share < 1) Consider(corner, c[i], c[i], {1 - share, share, 0}, least);
      for (int j = 0; j < i; ++j) {
        const Vec3d weights = Triangle{corner.between, c[i].between, c[j].between}.WeightsOf({});
        if (Smallest(weights) > 0) Consider(corner, c[i], c[j], weights, least);
      }
    }
    return all.count < 4 || !Encloses(c);
  }

 private:
  SD_INLINE void Consider(const Difference& a, const Difference& b, const Difference& c,
                          const Vec3d& weights, double& least) {
    const Vec3d point = Triangle{a.between, b.between, c.between}.Weighted(weights);
    if (!(Dot(point, point) < least)) return;
    least = Dot(point, point);
    nearest = {point, Triangle{a.on_first, b.on_first, c.on_first}.Weighted(weights)};
    corners[0] = a;
    corners[1] = b;
    corners[2] = c;
    count = weights.z > 0 ? 3 : weights.y > 0 ? 2 : 1;
  }

  static SD_INLINE bool Encloses(const Difference* c) {
    const Vec3d low = Cross(c[0].between, c[1].between);
    const Vec3d high = Cross(c[2].between, c[3].between);
    const Vec3d three = {Dot(high, c[1].between), -Dot(high, c[0].between), Dot(low, c[3].between)};
    const double last = -Dot(low, c[2].between);
    return Min(Smallest(three), last) > 0 || Max(Largest(three), last) < 0;
  }
};

// Its distance is zero where the cores touch or overlap. Once they are known to be over `limit`
// apart, it gives a plane that shows it.
SD_OUTLINE Separation CoreDistance(const Convex& a, const Convex& b, double limit) {
  constexpr int kMaxRounds = 48;
  Simplex simplex;
  simplex.Add(Difference::Farthest(a, b, b.centre() - a.centre()));
  // Nearer than this, rounding would decide the normal.
  const double touching =
      1e-8 * Length(simplex.nearest.between) + 1e-8 * Length(simplex.nearest.on_first - a.centre());
  for (int round = 0;; ++round) {
    const auto [between, on_first] = simplex.nearest;
    const double distance = Length(between);
    if (distance <= touching) return {0};
    const Vec3d normal = between / distance;
    const Difference corner = Difference::Farthest(a, b, -normal);
    const double at_least = Dot(corner.between, normal);
    if (at_least > limit) return {at_least, normal, corner.on_first};
    if (distance - at_least <= 1e-7 * distance + touching / 16 || round == kMaxRounds)
      return {distance, normal, on_first};
    if (!simplex.Add(corner)) return {0};
    if (Length(simplex.nearest.between) >= distance) return {distance, normal, on_first};
  }
}

}  // namespace spindrift
