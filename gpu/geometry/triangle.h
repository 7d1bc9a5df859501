#pragma once

#include "gpu/geometry/bounds.h"

namespace spindrift {

// A triangle and the queries on it. Only a deforming mesh can have a triangle with no area.
struct Triangle {
  Vec3d a, b, c;

  // The normal is not normalised: its length is twice the triangle's area.
  SD_INLINE Vec3d Normal() const { return Cross(b - a, c - a); }

  SD_INLINE Vec3d Closest(const Vec3d& p) const {
    const Vec3d normal = Normal();
    const bool beyond_ab = Dot(Cross(b - a, p - a), normal) < 0;
    const bool beyond_bc = Dot(Cross(c - b, p - b), normal) < 0;
    const bool beyond_ca = Dot(Cross(a - c, p - c), normal) < 0;
    if (!beyond_ab && !beyond_bc && !beyond_ca && Dot(normal, normal) > 0) {
      return p - normal * (Dot(p - a, normal) / Dot(normal, normal));
    }
    // The point projects outside one edge or two, and the closest point is on one of those edges.
    const Vec3d first = beyond_ab   ? ClosestOnEdge(a, b, p)
                        : beyond_bc ? ClosestOnEdge(b, c, p)
                                    : ClosestOnEdge(c, a, p);
    if (beyond_ab != (beyond_bc != beyond_ca)) return first;
    const Vec3d second = beyond_ca ? ClosestOnEdge(c, a, p) : ClosestOnEdge(b, c, p);
    return Dot(p - first, p - first) <= Dot(p - second, p - second) ? first : second;
  }

  // Returns the barycentric coordinates of the projection of `p` onto the triangle's plane.
  SD_INLINE Vec3d Barycentric(const Vec3d& p) const {
    const Vec3d normal = Normal();
    const double squared = Dot(normal, normal);
    if (!(squared > 0)) return {1, 0, 0};
    const double weight_b = Dot(Cross(p - a, c - a), normal) / squared;
    const double weight_c = Dot(Cross(b - a, p - a), normal) / squared;
    return {1 - weight_b - weight_c, weight_b, weight_c};
  }
  SD_INLINE Vec3d PointAt(const Vec3d& weights) const {
    return a * weights.x + b * weights.y + c * weights.z;
  }

  // Returns the t at which from + t · direction passes through the triangle from either side, or
  // kFar if it misses (Möller and Trumbore).
  SD_INLINE double IntersectRay(const Vec3d& from, const Vec3d& direction) const {
    // A tolerance on barycentric coordinates, so that no ray slips between two adjacent triangles.
    constexpr double kEdgeTolerance = 1e-9;
    const Vec3d p_vector = Cross(direction, c - a);
    const double determinant = Dot(b - a, p_vector);
    if (determinant == 0) return kFar;
    const Vec3d q_vector = Cross(from - a, b - a);
    const double u = Dot(from - a, p_vector) / determinant;
    const double v = Dot(direction, q_vector) / determinant;
    const double t = Dot(c - a, q_vector) / determinant;
    return u >= -kEdgeTolerance && v >= -kEdgeTolerance && u + v <= 1 + kEdgeTolerance && t >= 0
               ? t
               : kFar;
  }

 private:
  static SD_INLINE Vec3d ClosestOnEdge(const Vec3d& from, const Vec3d& to, const Vec3d& p) {
    const Vec3d edge = to - from;
    return from + edge * Clamp(Dot(p - from, edge) / Dot(edge, edge), 0.0, 1.0);
  }
};

SD_INLINE Triangle Mix(const Triangle& from, const Triangle& to, double fraction) {
  return {Mix(from.a, to.a, fraction), Mix(from.b, to.b, fraction), Mix(from.c, to.c, fraction)};
}

}  // namespace spindrift
