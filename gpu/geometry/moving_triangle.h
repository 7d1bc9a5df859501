// Continuous collision detection (CCD) between a point and a triangle, where the point and the
// triangle's corners all move linearly.
#pragma once

#include "gpu/geometry/triangle.h"

namespace spindrift {

struct PointTriangleHit {
  // The time of impact, from 0 to 1, or kFar if the point does not pass through the triangle.
  double fraction = kFar;
  // This is 1 if the point came from the side that the normal faces, and -1 if from the other.
  double side = 0;
};

// The point's height over the triangle's plane, times twice the triangle's area, is a cubic in
// time. The interval is split where the cubic's slope is zero, so that each part has at most one
// root, which bisection finds (Provot 1997; Yuksel 2022).
SD_OUTLINE PointTriangleHit SweepPointTriangle(const Triangle& start, const Triangle& end,
                                               const Vec3d& from, const Vec3d& to) {
  // A tolerance on barycentric coordinates, so that no point slips between two adjacent triangles,
  // whose roots are rounded differently.
  constexpr double kEdgeTolerance = 1e-6;
  // Each of these halves the uncertainty in the time of impact.
  constexpr int kBisections = 44;
  const Vec3d ab = start.b - start.a;
  const Vec3d ac = start.c - start.a;
  const Vec3d point = from - start.a;
  const Vec3d ab_rate = end.b - end.a - ab;
  const Vec3d ac_rate = end.c - end.a - ac;
  const Vec3d point_rate = to - end.a - point;
  const Vec3d n0 = Cross(ab, ac);
  const Vec3d n1 = Cross(ab, ac_rate) + Cross(ab_rate, ac);
  const Vec3d n2 = Cross(ab_rate, ac_rate);
  const double c0 = Dot(point, n0);
  const double c1 = Dot(point, n1) + Dot(point_rate, n0);
  const double c2 = Dot(point, n2) + Dot(point_rate, n1);
  const double c3 = Dot(point_rate, n2);
  // The cubic lies within the hull of its Bézier control points, so it has no root if they all have
  // one sign.
  const Vec3d control_points = {c0 + c1 / 3, c0 + (2 * c1 + c2) / 3, c0 + c1 + c2 + c3};
  if (c0 > 0 ? Smallest(control_points) > 0 : c0 < 0 && Largest(control_points) < 0) return {};

  const auto height = [&](double t) SD_LAMBDA { return ((c3 * t + c2) * t + c1) * t + c0; };
  double cuts[] = {0, 0, 0, 1};
  if (const double discriminant = c2 * c2 - 3 * c3 * c1; discriminant > 0) {
    const double q = -(c2 + (c2 < 0 ? -Sqrt(discriminant) : Sqrt(discriminant)));
    const double first = Clamp(c1 / q, 0.0, 1.0);
    const double second = c3 == 0 ? 1 : Clamp(q / (3 * c3), 0.0, 1.0);
    cuts[1] = Min(first, second);
    cuts[2] = Max(first, second);
  }
  for (int part = 0; part < 3; ++part) {
    double low = cuts[part];
    double high = cuts[part + 1];
    const bool is_above = height(low) > 0;
    if (is_above == (height(high) > 0)) continue;
    for (int iteration = 0; iteration < kBisections; ++iteration) {
      const double middle = (low + high) / 2;
      ((height(middle) > 0) == is_above ? low : high) = middle;
    }
    const Triangle at_impact = Mix(start, end, low);
    const Vec3d normal = at_impact.Normal();
    if (Dot(normal, normal) > 0 &&
        Smallest(at_impact.Barycentric(Mix(from, to, low))) >= -kEdgeTolerance) {
      return {low, is_above ? 1.0 : -1.0};
    }
  }
  return {};
}

}  // namespace spindrift
