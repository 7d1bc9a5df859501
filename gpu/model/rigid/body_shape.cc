#include "gpu/model/rigid/body_shape.h"

#include <algorithm>
#include <numbers>

namespace spindrift {
namespace {

constexpr double kPi = std::numbers::pi;

// From a solid's volume and its mean squares across its axis and along it.
Moments OfRound(double volume, double across, double along, double height = 0) {
  return {volume, Axis(1) * (volume * height), {Vec3d{across, along, across} * volume}};
}

// Keeps the vertices that are farthest in evenly spread directions.
Hull Thinned(Hull hull) {
  const std::vector<Vec3d>& all = hull.mesh.vertices;
  if (all.size() <= BodyShapeLibrary::kMaxVertices) return hull;
  std::vector<Vec3d> kept;
  for (int i = 0; i < 8192 && kept.size() < BodyShapeLibrary::kMaxVertices; ++i) {
    const Vec3d direction =
        i < 6 ? Axis(i / 2) * (i % 2 - 0.5) : EvenFraction(i) - Vec3d{0.5, 0.5, 0.5};
    const Vec3d farthest =
        std::ranges::max(all, {}, [&](const Vec3d& vertex) { return Dot(vertex, direction); });
    if (std::ranges::count(kept, farthest) == 0) kept.push_back(farthest);
  }
  return HullOf(kept).value_or(std::move(hull));
}

// Those of a convex polygon, in order, and no more than a facet holds.
std::vector<Vec3d> GoingRound(std::vector<Vec3d> corners, const Vec3d& normal) {
  Vec3d middle = {};
  for (const Vec3d& corner : corners) middle += corner / static_cast<double>(corners.size());
  const Vec3d u = corners[0] - middle;
  const Vec3d v = Cross(normal, u);
  std::ranges::stable_sort(corners, {}, [&](const Vec3d& corner) {
    // It grows with the angle.
    const double x = Dot(corner - middle, u);
    const double y = Dot(corner - middle, v);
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
    size_t least = 0;
    for (size_t i = 1; i < corners.size(); ++i) least = area_at(i) < area_at(least) ? i : least;
    if (corners.size() <= Facet::kMaxCorners && area_at(least) > 1e-9 * Dot(u, u)) break;
    corners.erase(corners.begin() + static_cast<ptrdiff_t>(least));
  }
  return corners;
}

double InnerRadius(const Convex& convex) {
  if (convex.kind != Convex::Kind::kHull) {
    const Affine& map = convex.place;
    const double min_scale = Smallest({Length(map.x), Length(map.y), Length(map.z)});
    return convex.radius - convex.primitive().OutermostFace({}).distance * min_scale;
  }
  const Pose pose = {convex.place, convex.place.Inverse()};
  double least = kFar;
  for (int32_t i = convex.hull.first_face; i < convex.hull.end_face; ++i) {
    const HullFace& face = convex.tables.faces[i];
    least = Min(least, pose.ToWorld({face.height, face.normal}).distance);
  }
  return least;
}

double ReachOf(const Convex& convex) {
  double most = 0;
  for (int i = 0; i < 14; ++i) {
    Vec3d point =
        i < 8 ? Bounds{{-1, -1, -1}, {1, 1, 1}}.Corner(i) : Axis(i % 3) * (i < 11 ? 1 : -1);
    for (int climb = 0; climb < 3; ++climb) point = CoreSupport(convex, point);
    most = Max(most, Length(point));
  }
  return most + convex.radius;
}

// By power iteration, where one moment is under about a third of the others.
Vec3d LengthAxis(const Symmetric<double>& inverse_inertia) {
  const Vec3d& diagonal = inverse_inertia.diagonal;
  Vec3d axis = Axis(diagonal.x == Largest(diagonal) ? 0 : diagonal.y == Largest(diagonal) ? 1 : 2);
  for (int round = 0; round < 24; ++round) axis = DirectionOr(inverse_inertia * axis, axis);
  return Dot(inverse_inertia * axis, axis) > 0.6 * (diagonal.x + diagonal.y + diagonal.z) ? axis
                                                                                          : Vec3d{};
}

}  // namespace

Moments Moments::Of(const Primitive& primitive) {
  const double r = primitive.half.x;
  const double h = primitive.half.y;
  const Moments cylinder = OfRound(2 * kPi * r * r * h, r * r / 4, h * h / 3);
  switch (primitive.kind) {
    case Primitive::Kind::kBox: {
      const double volume = 8 * r * h * primitive.half.z;
      return {volume, {}, {Times(primitive.half, primitive.half) * (volume / 3)}};
    }
    case Primitive::Kind::kCone:
      return OfRound(2 * kPi * r * r * h / 3, 0.15 * r * r, 0.4 * h * h, -h / 2);
    case Primitive::Kind::kCapsule: {
      Moments capsule = OfRound(4 * kPi * r * r * r / 3, r * r / 5, r * r / 5 + h * (h + 0.75 * r));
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
  // Of tetrahedra from a point nearby, which keeps them small.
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
  return sum.Mapped({.offset = origin});
}

Moments Moments::Mapped(const Affine& map) const {
  if (volume == 0) return {};
  const double grown = Abs(Dot(map.x, Cross(map.y, map.z)));
  const Symmetric<double> central = second + Symmetric<double>::Outer(centre()) * -volume;
  const Vec3d moved = map(centre());
  return {volume * grown, moved * (volume * grown),
          (central.Turned(map.x, map.y, map.z) + Symmetric<double>::Outer(moved) * volume) * grown};
}

void Moments::operator+=(const Moments& other) {
  volume += other.volume;
  first += other.first;
  second = second + other.second;
}

void BodyShapeLibrary::AddHull(Hull hull, const Affine& map, Assembly& assembly) {
  hull = Thinned(std::move(hull));
  const Vec3d centre = hull.Centre();
  HullRange range{.first_vertex = static_cast<int32_t>(vertices.size()),
                  .first_face = static_cast<int32_t>(faces.size())};
  double size = 0;
  for (Vec3d& vertex : hull.mesh.vertices) {
    vertex = vertices.emplace_back(vertex - centre);
    size = Max(size, Length(vertex));
  }
  // The largest triangle of a flat face has the truest normal.
  const auto area_of = [&](const Face& face) {
    return Length(hull.mesh.TriangleOf(face).Normal());
  };
  std::ranges::stable_sort(hull.mesh.faces, std::greater(), area_of);
  const double flat = 1e-5 * size;
  for (const Face& face : hull.mesh.faces) {
    const Triangle triangle = hull.mesh.TriangleOf(face);
    const auto has_it = [&](const HullFace& known) {
      return Smallest({Dot(known.normal, triangle.a), Dot(known.normal, triangle.b),
                       Dot(known.normal, triangle.c)}) > known.height - flat;
    };
    if (area_of(face) < flat * flat ||
        std::any_of(faces.begin() + range.first_face, faces.end(), has_it))
      continue;
    const Vec3d normal = triangle.Normal() / area_of(face);
    const double height = Dot(normal, triangle.a);
    std::vector<Vec3d> own;
    std::ranges::copy_if(hull.mesh.vertices, std::back_inserter(own),
                         [&](const Vec3d& vertex) { return Dot(normal, vertex) > height - flat; });
    own = GoingRound(std::move(own), normal);
    faces.push_back(
        {normal, height, static_cast<int32_t>(corners.size()), static_cast<int32_t>(own.size())});
    corners.insert(corners.end(), own.begin(), own.end());
  }
  range.end_vertex = static_cast<int32_t>(vertices.size());
  range.end_face = static_cast<int32_t>(faces.size());
  assembly.parts.push_back({range, {}, map.After({.offset = centre})});
}

int32_t BodyShapeLibrary::AddShape(const Assembly& assembly, const Vec3d& scale, double density,
                                   double mass) {
  const Affine centring = {Axis(0) * scale.x, Axis(1) * scale.y, Axis(2) * scale.z,
                           -Times(assembly.moments.centre(), scale)};
  const Moments moments = assembly.moments.Mapped(centring);
  BodyShape form{.first_piece = static_cast<int32_t>(pieces.size()),
                 .mass = mass > 0 ? mass : density * moments.volume,
                 .volume = moments.volume,
                 .inner = static_cast<float>(kFar)};
  for (const Assembly::Part& part : assembly.parts) {
    ConvexPiece& piece = pieces.emplace_back();
    piece.convex = part.Under(centring);
    const Convex whole = piece.convex.Moved({}, tables());
    piece.reach = ReachOf(whole);
    piece.inner = Max(InnerRadius(whole), piece.reach / 200);
    form.inner = Min(form.inner, static_cast<float>(piece.inner));
    form.reach = Max(form.reach, static_cast<float>(piece.reach));
  }
  form.end_piece = static_cast<int32_t>(pieces.size());
  const Symmetric<double> spread = moments.second * (form.mass / moments.volume);
  const double trace = spread.diagonal.x + spread.diagonal.y + spread.diagonal.z;
  const Symmetric<double> inertia = {Vec3d{trace, trace, trace} - spread.diagonal, -spread.off};
  form.inertia = Cast<float>(inertia);
  form.inverse_inertia = Cast<float>(inertia.Inverse());
  const double uneven =
      Largest(inertia.diagonal) - Smallest(inertia.diagonal) + Length(inertia.off);
  form.is_even = uneven < 1e-7 * trace ? 1 : 0;
  form.length_axis = Cast<float>(LengthAxis(inertia.Inverse()));
  forms.push_back(form);
  return static_cast<int32_t>(forms.size() - 1);
}

}  // namespace spindrift
