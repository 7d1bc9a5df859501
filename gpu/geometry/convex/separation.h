// Queries on two convex shapes: their signed distance, and where a moving one first hits the other.
#pragma once

#include "gpu/geometry/convex/epa.h"

namespace spindrift {

// Runs GJK, and then EPA if the cores overlap. Beyond `limit`, the distance is only a lower bound.
SD_OUTLINE Separation FindSeparation(const Convex& a, const Convex& b, double limit,
                                     Polytope::Workspace& workspace) {
  const double radii = a.radius + b.radius;
  Separation cores = CoreDistance(a, b, limit + radii);
  if (cores.distance <= 0) cores = CoreDepth(a, b, workspace);
  return {cores.distance - radii, cores.normal, cores.point - cores.normal * a.radius};
}

// Like FindSeparation, but for two boxes, by the separating axis test (SAT). If the boxes are
// apart, the distance is only a lower bound.
SD_OUTLINE Separation FindBoxSeparation(const Convex& a, const Convex& b, double limit) {
  const Vec3d edges[] = {a.transform.x * a.half.x, a.transform.y * a.half.y,
                         a.transform.z * a.half.z, b.transform.x * b.half.x,
                         b.transform.y * b.half.y, b.transform.z * b.half.z};
  const Vec3d apart = a.centre() - b.centre();
  // An edge axis must beat a face axis by this fraction of the smallest half extent. Otherwise,
  // boxes at rest would flicker between the two.
  constexpr double kEdgeBias = 1e-4;
  // Two edges give no axis if the squared sine of the angle between them is less than this.
  constexpr double kParallelSineSquared = 1e-10;
  const double edge_bias = kEdgeBias * Smallest(Min(a.half, b.half));
  Separation best{-kFar};
  // The candidates are the 6 face normals, and then the 9 cross products of an edge from each box.
  for (int i = 0; i < 15 && best.distance <= limit; ++i) {
    const int first = i < 6 ? i : (i - 6) / 3;
    const int second = i < 6 ? i / 3 * 3 + (i + 1) % 3 : 3 + i % 3;
    const Vec3d axis = Cross(edges[first], edges[second]);
    const double square = Dot(axis, axis);
    if (square <
        kParallelSineSquared * Dot(edges[first], edges[first]) * Dot(edges[second], edges[second]))
      continue;
    double gap = Abs(Dot(apart, axis));
    for (const Vec3d& edge : edges) gap -= Abs(Dot(edge, axis));
    const double inverse = 1 / Sqrt(square);
    if (gap * inverse > best.distance + (i < 6 ? 0 : edge_bias))
      best = {gap * inverse, axis * (Dot(apart, axis) < 0 ? -inverse : inverse)};
  }
  best.point = CoreSupport(a, -best.normal);
  return best;
}

struct CastResult {
  // The separation with the moving shape where it stopped.
  Separation separation;
  // The fraction of the motion at which it stopped.
  double fraction = 0;
};

// Conservative advancement (Mirtich 1996). Moves `a` along `motion` until it is within `tolerance`
// of the other shape, or until a separating plane shows that the two will not touch. separate(a,
// limit) returns their separation. The resulting distance exceeds `margin` if they never come that
// close.
template <class SeparationOf>
SD_INLINE CastResult AdvanceConservatively(Convex& a, const Vec3d& motion, double tolerance,
                                           double margin, const SeparationOf& separate) {
  constexpr int kMaxAdvances = 32;
  const Vec3d start = a.centre();
  const double travel = Length(motion);
  CastResult found;
  for (int advance = 0;; ++advance) {
    found.separation = separate(a, margin + travel * (1 - found.fraction));
    const double distance = found.separation.distance;
    const double closing = -Dot(motion, found.separation.normal);
    const double remaining = Max(closing, 0.0) * (1 - found.fraction);
    if (distance - remaining > margin) found.separation.distance = kFar;
    if (distance <= tolerance || distance >= remaining || advance == kMaxAdvances) return found;
    found.fraction += (distance - tolerance / 2) / closing;
    a.transform.offset = start + motion * found.fraction;
  }
}

}  // namespace spindrift
