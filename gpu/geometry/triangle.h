#pragma once

#include "gpu/geometry/bounds.h"

namespace spindrift {

// Only one that deforms can be without an area.
struct Triangle {
  Vec3d a, b, c;

  // Its length is twice the area.
  SD_INLINE Vec3d Normal() const { return Cross(b - a, c - a); }

  SD_INLINE Vec3d Closest(const Vec3d& p) const {
    const Vec3d normal = Normal();
    const bool beyond_ab = Dot(Cross(b - a, p - a), normal) < 0;
    const bool beyond_bc = Dot(Cross(c - b, p - b), normal) < 0;
    const bool beyond_ca = Dot(Cross(a - c, p - c), normal) < 0;
    if (!beyond_ab && !beyond_bc && !beyond_ca && Dot(normal, normal) > 0) {
      return p - normal * (Dot(p - a, normal) / Dot(normal, normal));
    }
    // The point is beyond one edge or two, and the answer is on one of them.
    const Vec3d first = beyond_ab ? OnEdge(a, b, p) : beyond_bc ? OnEdge(b, c, p) : OnEdge(c, a, p);
    if (beyond_ab != (beyond_bc != beyond_ca)) return first;
    const Vec3d second = beyond_ca ? OnEdge(c, a, p) : OnEdge(b, c, p);
    return Dot(p - first, p - first) <= Dot(p - second, p - second) ? first : second;
  }

  // The weights of a, b and c that give the foot of `p` on the triangle's plane.
  SD_INLINE Vec3d WeightsOf(const Vec3d& p) const {
    const Vec3d normal = Normal();
    const double squared = Dot(normal, normal);
    if (!(squared > 0)) return {1, 0, 0};
    const double of_b = Dot(Cross(p - a, c - a), normal) / squared;
    const double of_c = Dot(Cross(b - a, p - a), normal) / squared;
    return {1 - of_b - of_c, of_b, of_c};
  }
  SD_INLINE Vec3d Weighted(const Vec3d& weights) const {
    return a * weights.x + b * weights.y + c * weights.z;
  }

  // The t at which from + t · along passes through the triangle from either side, or kFar (Möller
  // and Trumbore). The triangle is grown by a hair so that nothing slips between two of them.
  SD_INLINE double Crossing(const Vec3d& from, const Vec3d& along) const {
    constexpr double kHair = 1e-9;
    const Vec3d across = Cross(along, c - a);
    const double determinant = Dot(b - a, across);
    if (determinant == 0) return kFar;
    const Vec3d rotation = Cross(from - a, b - a);
    const double u = Dot(from - a, across) / determinant;
    const double v = Dot(along, rotation) / determinant;
    const double t = Dot(c - a, rotation) / determinant;
    return u >= -kHair && v >= -kHair && u + v <= 1 + kHair && t >= 0 ? t : kFar;
  }

 private:
  static SD_INLINE Vec3d OnEdge(const Vec3d& from, const Vec3d& to, const Vec3d& p) {
    const Vec3d edge = to - from;
    return from + edge * Clamp(Dot(p - from, edge) / Dot(edge, edge), 0.0, 1.0);
  }
};

SD_INLINE Triangle Mix(const Triangle& from, const Triangle& to, double share) {
  return {Mix(from.a, to.a, share), Mix(from.b, to.b, share), Mix(from.c, to.c, share)};
}

}  // namespace spindrift
