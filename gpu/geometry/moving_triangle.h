// When a point passes through a triangle, where it and the corners all go in straight lines.
#pragma once

#include "gpu/geometry/triangle.h"

namespace spindrift {

struct Passage {
  // From 0 to 1, or kFar for none.
  double share = kFar;
  // 1 if the point came from the side that the normal faces, else -1.
  double side = 0;
};

// The point's height over the plane, times twice the area, is a cubic in time. It is cut where its
// slope is zero, so that each part has one root at most (Provot 1997; Yuksel 2022).
SD_OUTLINE Passage FindPassage(const Triangle& start, const Triangle& end, const Vec3d& from,
                               const Vec3d& to) {
  // So that nothing slips between two triangles, whose roots are rounded differently.
  constexpr double kHair = 1e-6;
  const Vec3d side = start.b - start.a;
  const Vec3d other = start.c - start.a;
  const Vec3d point = from - start.a;
  const Vec3d side_rate = end.b - end.a - side;
  const Vec3d other_rate = end.c - end.a - other;
  const Vec3d point_rate = to - end.a - point;
  const Vec3d n0 = Cross(side, other);
  const Vec3d n1 = Cross(side, other_rate) + Cross(side_rate, other);
  const Vec3d n2 = Cross(side_rate, other_rate);
  const double c0 = Dot(point, n0);
  const double c1 = Dot(point, n1) + Dot(point_rate, n0);
  const double c2 = Dot(point, n2) + Dot(point_rate, n1);
  const double c3 = Dot(point_rate, n2);
  // The cubic lies among its Bézier points.
  const Vec3d hull = {c0 + c1 / 3, c0 + (2 * c1 + c2) / 3, c0 + c1 + c2 + c3};
  if (c0 > 0 ? Smallest(hull) > 0 : c0 < 0 && Largest(hull) < 0) return {};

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
    for (int halving = 0; halving < 44; ++halving) {
      const double middle = (low + high) / 2;
      ((height(middle) > 0) == is_above ? low : high) = middle;
    }
    const Triangle then = Mix(start, end, low);
    const Vec3d normal = then.Normal();
    if (Dot(normal, normal) > 0 && Smallest(then.WeightsOf(Mix(from, to, low))) >= -kHair) {
      return {low, is_above ? 1.0 : -1.0};
    }
  }
  return {};
}

}  // namespace spindrift
