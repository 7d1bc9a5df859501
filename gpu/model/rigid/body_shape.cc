#include "gpu/model/rigid/body_shape.h"

#include <algorithm>
#include <numbers>

#include "gpu/model/tuning/rigid.h"

namespace spindrift {
namespace {

constexpr double kPi = std::numbers::pi;
// The most directions that are tried for distinct vertices when a hull is simplified.
constexpr int kMaxHullDirections = 8192;
// Tolerances for rounding, each relative to the size of what is tested: the area of a corner that
// is no corner, the distance of a vertex from a face that it lies in, and the differences between
// moments of inertia that are equal.
constexpr double kCollinearArea = 1e-9;
constexpr double kCoplanarDistance = 1e-5;
constexpr double kIsotropyTolerance = 1e-7;

// The moments of a solid of revolution about y. `across` and `along` are the means of x² and of y²
// over it, and `height` is the y of its centroid.
Moments AxisymmetricMoments(double volume, double across, double along, double height = 0) {
  return {volume, Axis(1) * (volume * height), {Vec3d{across, along, across} * volume}};
}

// Limits a hull's vertex count by keeping the vertices that are farthest in evenly spread
// directions.
Hull Simplified(Hull hull) {
  const std::vector<Vec3d>& all = hull.mesh.vertices;
  if (all.size() <= BodyShapeLibrary::kMaxVertices) return hull;
  std::vector<Vec3d> kept;
  for (int i = 0; i < kMaxHullDirections && kept.size() < BodyShapeLibrary::kMaxVertices; ++i) {
    const Vec3d direction =
        i < 6 ? Axis(i / 2) * (i % 2 - 0.5) : LowDiscrepancyPoint(i) - Vec3d{0.5, 0.5, 0.5};
    const Vec3d farthest =
        std::ranges::max(all, {}, [&](const Vec3d& vertex) { return Dot(vertex, direction); });
    if (std::ranges::count(kept, farthest) == 0) kept.push_back(farthest);
  }
  return HullOf(kept).value_or(std::move(hull));
}

// Sorts the corners of a convex polygon by angle. It then drops the least significant ones until
// none is collinear and a Facet can hold them all.
std::vector<Vec3d> OrderedPolygon(std::vector<Vec3d> corners, const Vec3d& normal) {
  Vec3d centroid = {};
  for (const Vec3d& corner : corners) centroid += corner / static_cast<double>(corners.size());
  const Vec3d u = corners[0] - centroid;
  const Vec3d v = Cross(normal, u);
  std::ranges::stable_sort(corners, {}, [&](const Vec3d& corner) {
    // The key is a pseudo-angle: it grows with the true angle, and needs no trigonometry.
    const double x = Dot(corner - centroid, u);
    const double y = Dot(corner - centroid, v);
    const double part = x / (Abs(x) + Abs(y) + 1e-300);
    return y < 0 ? part - 1 : 1 - part;
  });
  while (corners.size() > 3) {
    const auto area_at = [&](size_t i) {
      const size_t count = corners.size();
      return Dot(
          Triangle{corners[(i + count - 1) % count], corners[i], corners[(i + 1) % count]}.Normal(),
          normal);
    };
    size_t smallest = 0;
    for (size_t i = 1; i < corners.size(); ++i)
      smallest = area_at(i) < area_at(smallest) ? i : smallest;
    if (corners.size() <= Facet::kMaxCorners && area_at(smallest) > kCollinearArea * Dot(u, u))
      break;
    corners.erase(corners.begin() + static_cast<ptrdiff_t>(smallest));
  }
  return corners;
}

double InnerRadius(const Convex& convex) {
  if (convex.kind != Convex::Kind::kHull) {
    const Affine& map = convex.transform;
    const double min_scale = Smallest({Length(map.x), Length(map.y), Length(map.z)});
    return convex.radius - convex.primitive().OutermostFace({}).distance * min_scale;
  }
  const Pose pose = {convex.transform, convex.transform.Inverse()};
  double min_distance = kFar;
  for (int32_t i = convex.hull.first_face; i < convex.hull.end_face; ++i) {
    const HullFace& face = convex.tables.faces[i];
    min_distance = Min(min_distance, pose.ToWorld({face.height, face.normal}).distance);
  }
  return min_distance;
}

// Estimates the distance of the farthest point from the origin, by hill climbing from the eight
// diagonal and six axial directions.
double OuterRadius(const Convex& convex) {
  double max_distance = 0;
  for (int i = 0; i < 14; ++i) {
    Vec3d point =
        i < 8 ? Bounds{{-1, -1, -1}, {1, 1, 1}}.Corner(i) : Axis(i % 3) * (i < 11 ? 1 : -1);
    for (int iteration = 0; iteration < 3; ++iteration) point = CoreSupport(convex, point);
    max_distance = Max(max_distance, Length(point));
  }
  return max_distance + convex.radius;
}

// Finds the axis with the smallest moment of inertia, by power iteration. Returns zero unless the
// shape is slender.
Vec3d LongAxis(const Symmetric<double>& inverse_inertia) {
  const Vec3d& diagonal = inverse_inertia.diagonal;
  Vec3d axis = Axis(diagonal.x == Largest(diagonal) ? 0 : diagonal.y == Largest(diagonal) ? 1 : 2);
  constexpr int kPowerIterations = 24;
  for (int iteration = 0; iteration < kPowerIterations; ++iteration)
    axis = DirectionOr(inverse_inertia * axis, axis);
  return Dot(inverse_inertia * axis, axis) >
                 kSlenderInertiaFraction * (diagonal.x + diagonal.y + diagonal.z)
             ? axis
             : Vec3d{};
}

}  // namespace

Moments Moments::Of(const Primitive& primitive) {
  const double r = primitive.half.x;
  const double h = primitive.half.y;
  const Moments cylinder = AxisymmetricMoments(2 * kPi * r * r * h, r * r / 4, h * h / 3);
  switch (primitive.kind) {
    case Primitive::Kind::kBox: {
      const double volume = 8 * r * h * primitive.half.z;
      return {volume, {}, {Times(primitive.half, primitive.half) * (volume / 3)}};
    }
    case Primitive::Kind::kCone:
      return AxisymmetricMoments(2 * kPi * r * r * h / 3, 0.15 * r * r, 0.4 * h * h, -h / 2);
    case Primitive::Kind::kCapsule: {
      Moments capsule =
          AxisymmetricMoments(4 * kPi * r * r * r / 3, r * r / 5, r * r / 5 + h * (h + 0.75 * r));
      capsule += cylinder;
      return capsule;
    }
    case Primitive::Kind::kCylinder:
      return cylinder;
    case Primitive::Kind::kHalfSpace:
      // It is unbounded, so no body has this shape.
      break;
  }
  return {};
}

Moments Moments::Of(const std::vector<Triangle>& triangles) {
  // Sums signed tetrahedra. Their common apex is on the mesh, which keeps them small and so limits
  // rounding.
  const Vec3d origin = triangles.at(0).a;
  Moments sum;
  for (const Triangle& triangle : triangles) {
    const Vec3d a = triangle.a - origin;
    const Vec3d b = triangle.b - origin;
    const Vec3d c = triangle.c - origin;
    const double volume = Dot(a, Cross(b, c)) / 6;
    using S = Symmetric<double>;
    sum += {volume, (a + b + c) * (volume / 4),
            (S::Outer(a) + S::Outer(b) + S::Outer(c) + S::Outer(a + b + c)) * (volume / 20)};
  }
  if (sum.volume < 0) sum = {-sum.volume, -sum.first, sum.second * -1};
  return sum.Transformed({.offset = origin});
}

Moments Moments::Transformed(const Affine& map) const {
  if (volume == 0) return {};
  const double volume_scale = Abs(Dot(map.x, Cross(map.y, map.z)));
  const Symmetric<double> central = second + Symmetric<double>::Outer(centre()) * -volume;
  const Vec3d moved = map(centre());
  return {volume * volume_scale, moved * (volume * volume_scale),
          (central.Transformed(map.x, map.y, map.z) + Symmetric<double>::Outer(moved) * volume) *
              volume_scale};
}

void Moments::operator+=(const Moments& other) {
  volume += other.volume;
  first += other.first;
  second = second + other.second;
}

void BodyShapeLibrary::AddHull(Hull hull, const Affine& map, Assembly& assembly) {
  hull = Simplified(std::move(hull));
  const Vec3d centre = hull.Centre();
  HullRange range{.first_vertex = static_cast<int32_t>(vertices.size()),
                  .first_face = static_cast<int32_t>(faces.size())};
  double size = 0;
  for (Vec3d& vertex : hull.mesh.vertices) {
    vertex = vertices.emplace_back(vertex - centre);
    size = Max(size, Length(vertex));
  }
  // Coplanar triangles are merged into one polygon. The largest goes first, because its normal is
  // the most accurate.
  const auto area_of = [&](const Face& face) {
    return Length(hull.mesh.TriangleOf(face).Normal());
  };
  std::ranges::stable_sort(hull.mesh.faces, std::greater(), area_of);
  const double tolerance = kCoplanarDistance * size;
  for (const Face& face : hull.mesh.faces) {
    const Triangle triangle = hull.mesh.TriangleOf(face);
    const auto is_coplanar = [&](const HullFace& known) {
      return Smallest({Dot(known.normal, triangle.a), Dot(known.normal, triangle.b),
                       Dot(known.normal, triangle.c)}) > known.height - tolerance;
    };
    if (area_of(face) < tolerance * tolerance ||
        std::any_of(faces.begin() + range.first_face, faces.end(), is_coplanar))
      continue;
    const Vec3d normal = triangle.Normal() / area_of(face);
    const double height = Dot(normal, triangle.a);
    std::vector<Vec3d> polygon;
    std::ranges::copy_if(hull.mesh.vertices, std::back_inserter(polygon), [&](const Vec3d& vertex) {
      return Dot(normal, vertex) > height - tolerance;
    });
    polygon = OrderedPolygon(std::move(polygon), normal);
    faces.push_back({normal, height, static_cast<int32_t>(corners.size()),
                     static_cast<int32_t>(polygon.size())});
    corners.insert(corners.end(), polygon.begin(), polygon.end());
  }
  range.end_vertex = static_cast<int32_t>(vertices.size());
  range.end_face = static_cast<int32_t>(faces.size());
  assembly.parts.push_back({range, {}, map.After({.offset = centre})});
}

int32_t BodyShapeLibrary::AddShape(const Assembly& assembly, const Vec3d& scale, double density,
                                   double mass) {
  const Affine centring = {Axis(0) * scale.x, Axis(1) * scale.y, Axis(2) * scale.z,
                           -Times(assembly.moments.centre(), scale)};
  const Moments moments = assembly.moments.Transformed(centring);
  BodyShape shape{.first_piece = static_cast<int32_t>(pieces.size()),
                  .mass = mass > 0 ? mass : density * moments.volume,
                  .volume = moments.volume,
                  .inner_radius = static_cast<float>(kFar)};
  for (const Assembly::Part& part : assembly.parts) {
    ConvexPiece& piece = pieces.emplace_back();
    piece.convex = part.ToConvex(centring);
    const Convex whole = piece.convex.Transformed({}, tables());
    piece.outer_radius = OuterRadius(whole);
    piece.inner_radius = Max(InnerRadius(whole), piece.outer_radius / kMaxPieceAspectRatio);
    shape.inner_radius = Min(shape.inner_radius, static_cast<float>(piece.inner_radius));
    shape.outer_radius = Max(shape.outer_radius, static_cast<float>(piece.outer_radius));
  }
  shape.end_piece = static_cast<int32_t>(pieces.size());
  const Symmetric<double> second_moment = moments.second * (shape.mass / moments.volume);
  const double trace =
      second_moment.diagonal.x + second_moment.diagonal.y + second_moment.diagonal.z;
  const Symmetric<double> inertia = {Vec3d{trace, trace, trace} - second_moment.diagonal,
                                     -second_moment.off};
  shape.inertia = Cast<float>(inertia);
  shape.inverse_inertia = Cast<float>(inertia.Inverse());
  const double anisotropy =
      Largest(inertia.diagonal) - Smallest(inertia.diagonal) + Length(inertia.off);
  shape.is_isotropic = anisotropy < kIsotropyTolerance * trace ? 1 : 0;
  shape.long_axis = Cast<float>(LongAxis(inertia.Inverse()));
  shapes.push_back(shape);
  return static_cast<int32_t>(shapes.size() - 1);
}

}  // namespace spindrift
