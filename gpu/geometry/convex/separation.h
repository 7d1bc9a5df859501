// How far apart two convex solids are, and where one that moves first meets the other.
#pragma once

#include "gpu/geometry/convex/epa.h"

namespace spindrift {

// Beyond `limit`, the distance may be short of the true one.
SD_OUTLINE Separation Separate(const Convex& a, const Convex& b, double limit,
                               Polytope::Workspace& workspace) {
  const double radii = a.radius + b.radius;
  Separation cores = CoreDistance(a, b, limit + radii);
  if (cores.distance <= 0) cores = CoreDepth(a, b, workspace);
  return {cores.distance - radii, cores.normal, cores.point - cores.normal * a.radius};
}

// The same by the separating axis test, for two boxes. Where they are apart, it may be short.
SD_OUTLINE Separation SeparateBoxes(const Convex& a, const Convex& b, double limit) {
  const Vec3d edges[] = {a.place.x * a.half.x, a.place.y * a.half.y, a.place.z * a.half.z,
                         b.place.x * b.half.x, b.place.y * b.half.y, b.place.z * b.half.z};
  const Vec3d apart = a.centre() - b.centre();
  // An edge must be better than a face by this much, or resting boxes would flicker between them.
  const double favour = 1e-4 * Smallest(Min(a.half, b.half));
  Separation best{-kFar};
  for (int i = 0; i < 15 && best.distance <= limit; ++i) {
    const int first = i < 6 ? i : (i - 6) / 3;
    const int second = i < 6 ? i / 3 * 3 + (i + 1) % 3 : 3 + i % 3;
    const Vec3d axis = Cross(edges[first], edges[second]);
    const double square = Dot(axis, axis);
    if (square < 1e-10 * Dot(edges[first], edges[first]) * Dot(edges[second], edges[second]))
      continue;
    double gap = Abs(Dot(apart, axis));
    for (const Vec3d& edge : edges) gap -= Abs(Dot(edge, axis));
    const double inverse = 1 / Sqrt(square);
    if (gap * inverse > best.distance + (i < 6 ? 0 : favour))
      best = {gap * inverse, axis * (Dot(apart, axis) < 0 ? -inverse : inverse)};
  }
  best.point = CoreSupport(a, -best.normal);
  return best;
}

struct Encounter {
  // With the first where it then is.
  Separation separation;
  // Of the motion.
  double share = 0;
};

// Moves `a` along `motion` until it is within `near` of the second, or a plane shows that it will
// not touch it (Mirtich 1996). separate(a, limit) compares the two. The distance is over `margin`
// if they never come that near.
template <class Compare>
SD_INLINE Encounter Approach(Convex& a, const Vec3d& motion, double near, double margin,
                             const Compare& separate) {
  constexpr int kMaxAdvances = 32;
  const Vec3d start = a.centre();
  const double travel = Length(motion);
  Encounter found;
  for (int advance = 0;; ++advance) {
    found.separation = separate(a, margin + travel * (1 - found.share));
    const double distance = found.separation.distance;
    const double closing = -Dot(motion, found.separation.normal);
    const double left = Max(closing, 0.0) * (1 - found.share);
    if (distance - left > margin) found.separation.distance = kFar;
    if (distance <= near || distance >= left || advance == kMaxAdvances) return found;
    found.share += (distance - near / 2) / closing;
    a.place.offset = start + motion * found.share;
  }
}

}  // namespace spindrift
