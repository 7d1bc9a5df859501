#include "gpu/model/rigid/principal_box.h"

#include <algorithm>
#include <array>

namespace spindrift {
namespace {

// Finds the eigenvectors by Jacobi rotations. A matrix that is diagonal but for rounding keeps the
// coordinate axes, so that a cube is measured along its edges.
std::array<Vec3d, 3> PrincipalAxes(const Symmetric<double>& inertia) {
  constexpr int kRotations = 24;
  constexpr double kRounding = 1e-6;
  std::array<Vec3d, 3> axes = {Axis(0), Axis(1), Axis(2)};
  for (int rotation = 0; rotation < kRotations; ++rotation) {
    Vec3d& a = axes[rotation % 3];
    Vec3d& b = axes[(rotation + 1) % 3];
    const double off = Dot(a, inertia * b);
    if (Abs(off) <= kRounding * Largest(inertia.diagonal)) continue;
    const double cotangent = (Dot(b, inertia * b) - Dot(a, inertia * a)) / (2 * off);
    const double tangent =
        (cotangent < 0 ? -1 : 1) / (Abs(cotangent) + Sqrt(1 + cotangent * cotangent));
    const double cosine = 1 / Sqrt(1 + tangent * tangent);
    const Vec3d turned = (a - b * tangent) * cosine;
    b = (b + a * tangent) * cosine;
    a = turned;
  }
  return axes;
}

double ExtentAlong(const BodyShapeLibrary& library, const BodyShape& shape, const Vec3d& axis) {
  double low = kFar;
  double high = -kFar;
  for (int32_t i = shape.first_piece; i < shape.end_piece; ++i) {
    const Convex piece = library.pieces[i].convex.Transformed({}, library.tables());
    low = Min(low, Dot(CoreSupport(piece, -axis), axis) - piece.radius);
    high = Max(high, Dot(CoreSupport(piece, axis), axis) + piece.radius);
  }
  return high - low;
}

}  // namespace

PrincipalBox PrincipalBoxOf(const BodyShapeLibrary& library, const BodyShape& shape) {
  std::vector<std::pair<double, Vec3d>> extents;
  for (const Vec3d& axis : PrincipalAxes(Cast<double>(shape.inertia)))
    extents.emplace_back(ExtentAlong(library, shape, axis), axis);
  std::ranges::stable_sort(extents, std::greater(), &std::pair<double, Vec3d>::first);
  return {extents[0].first, extents[1].first, extents[2].first, extents[0].second};
}

}  // namespace spindrift
