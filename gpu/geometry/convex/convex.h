// A convex solid as collision sees it: a core, which any linear map may have shaped, rounded by a
// radius.
#pragma once

#include "gpu/device/view.h"
#include "gpu/geometry/pose.h"
#include "gpu/geometry/triangle.h"

namespace spindrift {

// A flat face of a hull. Its corners go round it.
struct HullFace {
  Vec3d normal;
  double height;
  int32_t first_corner, corners;
};

struct HullTables {
  In<Vec3d> vertices, corners;
  In<HullFace> faces;
};

// Runs of those tables.
struct HullRange {
  int32_t first_vertex = 0, end_vertex = 0, first_face = 0, end_face = 0;
};

// The part of a surface that could lie flat on another: a point, a segment or a convex polygon.
struct Facet {
  static constexpr int kMaxCorners = 16;

  int count;
  Vec3d corners[kMaxCorners + 8];

  SD_INLINE void Add(const Vec3d& corner) {
    if (count < kMaxCorners + 8) corners[count++] = corner;
  }
};

struct Convex {
  enum class Kind { kBox, kCapsule, kCylinder, kCone, kHull, kTriangle };

  Kind kind = Kind::kCapsule;
  HullRange hull;
  // As in Primitive. A capsule has an x only where its scale is uneven, and otherwise a `radius`.
  Vec3d half = {};
  // Its offset is inside the solid. A triangle's columns go from there to its corners.
  Affine place;
  double radius = 0;
  HullTables tables;

  static SD_INLINE Kind KindOf(Primitive::Kind primitive) {
    switch (primitive) {
      case Primitive::Kind::kBox:
        return Kind::kBox;
      case Primitive::Kind::kCylinder:
        return Kind::kCylinder;
      case Primitive::Kind::kCone:
        return Kind::kCone;
      case Primitive::Kind::kCapsule:
      case Primitive::Kind::kHalfSpace:
        break;
    }
    return Kind::kCapsule;
  }

  // Of a bounded primitive, under a map.
  static SD_INLINE Convex Of(const Primitive& primitive, const Affine& map) {
    Convex convex{.kind = KindOf(primitive.kind), .half = primitive.half, .place = map};
    const double square = Dot(map.x, map.x);
    const double uneven = Abs(Dot(map.y, map.y) - square) + Abs(Dot(map.z, map.z) - square) +
                          Abs(Dot(map.x, map.y)) + Abs(Dot(map.y, map.z)) + Abs(Dot(map.z, map.x));
    if (convex.kind == Kind::kCapsule && uneven < 1e-9 * square) {
      convex.radius = convex.half.x * Sqrt(square);
      convex.half.x = convex.half.z = 0;
    }
    return convex;
  }

  static SD_INLINE Convex Of(const Triangle& triangle) {
    const Vec3d centre = (triangle.a + triangle.b + triangle.c) / 3;
    return {.kind = Kind::kTriangle,
            .place = {triangle.a - centre, triangle.b - centre, triangle.c - centre, centre}};
  }

  SD_INLINE const Vec3d& centre() const { return place.offset; }
  SD_INLINE bool is_round() const {
    switch (kind) {
      case Kind::kCapsule:
      case Kind::kCylinder:
      case Kind::kCone:
        return true;
      case Kind::kBox:
      case Kind::kHull:
      case Kind::kTriangle:
        break;
    }
    return false;
  }
  SD_INLINE bool is_ball() const { return kind == Kind::kCapsule && half == Vec3d{}; }

  // `axes` must keep lengths.
  SD_INLINE Convex Moved(const Affine& axes, const HullTables& with) const {
    return {kind, hull, half, axes.After(place), radius, with};
  }

  // The primitive that it was made from. A hull or a triangle has none.
  SD_INLINE Primitive primitive() const {
    switch (kind) {
      case Kind::kBox:
        return {Primitive::Kind::kBox, half};
      case Kind::kCylinder:
        return {Primitive::Kind::kCylinder, half};
      case Kind::kCone:
        return {Primitive::Kind::kCone, half};
      case Kind::kCapsule:
      case Kind::kHull:
      case Kind::kTriangle:
        break;
    }
    return {Primitive::Kind::kCapsule, half};
  }
};

// The core's farthest point in a direction of any length.
SD_OUTLINE Vec3d CoreSupport(const Convex& convex, const Vec3d& direction) {
  const Vec3d d = convex.place.Transposed(direction);
  const Vec3d& half = convex.half;
  const double y = d.y < 0 ? -half.y : half.y;
  Vec3d best = {0, y, 0};
  switch (convex.kind) {
    case Convex::Kind::kBox:
      best = {d.x < 0 ? -half.x : half.x, y, d.z < 0 ? -half.z : half.z};
      break;
    case Convex::Kind::kCapsule:
      if (half.x > 0) best += DirectionOr(d, Axis(0)) * half.x;
      break;
    case Convex::Kind::kCylinder:
      best = Radial(d).At(half.x, y);
      break;
    case Convex::Kind::kCone:
      best = Radial(d).At(half.x, -half.y);
      if (d.y * half.y > Dot(d, best)) best = {0, half.y, 0};
      break;
    case Convex::Kind::kTriangle:
      best = Axis(d.x == Largest(d) ? 0 : d.y == Largest(d) ? 1 : 2);
      break;
    case Convex::Kind::kHull:
      double most = -kFar;
      for (int32_t i = convex.hull.first_vertex; i < convex.hull.end_vertex; ++i) {
        const double height = Dot(d, convex.tables.vertices[i]);
        if (height <= most) continue;
        most = height;
        best = convex.tables.vertices[i];
      }
  }
  return convex.place(best);
}

// `direction` is of unit length.
SD_INLINE Vec3d Support(const Convex& convex, const Vec3d& direction) {
  return CoreSupport(convex, direction) + direction * convex.radius;
}

SD_OUTLINE Bounds BoundsOf(const Convex& convex) {
  const Affine& map = convex.place;
  if (convex.kind == Convex::Kind::kBox) {
    const Vec3d half =
        Abs(map.x) * convex.half.x + Abs(map.y) * convex.half.y + Abs(map.z) * convex.half.z;
    return {map.offset - half, map.offset + half};
  }
  Bounds bounds;
  for (int axis = 0; axis < 3; ++axis) {
    bounds.Include(Support(convex, Axis(axis)));
    bounds.Include(Support(convex, -Axis(axis)));
  }
  return bounds;
}

// Takes the normals of the core's faces to the world, at some length.
SD_INLINE Affine NormalMap(const Affine& map) {
  const double sign = Dot(map.x, Cross(map.y, map.z)) < 0 ? -1 : 1;
  return {Cross(map.y, map.z) * sign, Cross(map.z, map.x) * sign, Cross(map.x, map.y) * sign};
}

// The tangent plane of the surface near a point. Beside a hull's edges it is that of a face. Not
// for a triangle.
SD_OUTLINE Surface SurfaceNear(const Convex& convex, const Vec3d& point) {
  const Pose pose = {convex.place, convex.place.Inverse()};
  const Vec3d local = pose.to_local(point);
  Surface surface{-kFar, Axis(1)};
  if (convex.kind != Convex::Kind::kHull) surface = convex.primitive().Nearest(local);
  for (int32_t i = convex.hull.first_face; i < convex.hull.end_face; ++i) {
    const HullFace& face = convex.tables.faces[i];
    const double height = Dot(face.normal, local) - face.height;
    if (height > surface.distance) surface = {height, face.normal};
  }
  surface = pose.ToWorld(surface);
  return {surface.distance - convex.radius, surface.normal};
}

// An octagon in a rim of a cylinder or a cone. Unless the rim lies level, a corner is its lowest.
SD_INLINE void AddRim(const Vec3d& local_direction, double radius, double y, Facet& facet) {
  const Radial radial(local_direction);
  const Vec3d first = radial.radius > 1e-3 * Abs(local_direction.y) ? radial.outward : Axis(0);
  Vec3d spoke = first * radius;
  for (int i = 0; i < 8; ++i) {
    facet.Add({spoke.x, y, spoke.z});
    spoke = Vec3d{spoke.x - spoke.z, 0, spoke.x + spoke.z} * 0.7071067811865476;
  }
}

SD_INLINE void AddHullFace(const Convex& convex, const Vec3d& direction, Facet& facet) {
  const Affine normals = NormalMap(convex.place);
  int32_t best = convex.hull.first_face;
  double most = -kFar;
  for (int32_t i = best; i < convex.hull.end_face; ++i) {
    const Vec3d normal = normals.Linear(convex.tables.faces[i].normal);
    const double along = Dot(normal, direction);
    if (along * Abs(along) <= most * Dot(normal, normal)) continue;
    most = along * Abs(along) / Dot(normal, normal);
    best = i;
  }
  const HullFace& face = convex.tables.faces[best];
  for (int32_t i = 0; i < face.corners; ++i)
    facet.Add(convex.tables.corners[face.first_corner + i]);
}

// The one that faces most nearly along a unit direction.
SD_OUTLINE void FindFacet(const Convex& convex, const Vec3d& direction, Facet& facet) {
  const Affine& map = convex.place;
  const Vec3d d = map.Transposed(direction);
  const Vec3d& half = convex.half;
  const Affine normals = NormalMap(map);
  const auto facing = [&](const Vec3d& normal) SD_LAMBDA {
    return Dot(DirectionOr(normals.Linear(normal), {}), direction);
  };
  facet.count = 0;
  switch (convex.kind) {
    case Convex::Kind::kBox: {
      const Vec3d of = {facing(Axis(0)), facing(Axis(1)), facing(Axis(2))};
      const int axis = Abs(of.x) == Largest(Abs(of)) ? 0 : Abs(of.y) == Largest(Abs(of)) ? 1 : 2;
      for (int i = 0; i < 4; ++i) {
        facet.Add(Times(half, Axis(axis) * (of[axis] < 0 ? -1 : 1) +
                                  Axis((axis + 1) % 3) * (i < 2 ? 1 : -1) +
                                  Axis((axis + 2) % 3) * (i % 3 == 0 ? 1 : -1)));
      }
      break;
    }
    case Convex::Kind::kCapsule: {
      const Vec3d out = half.x > 0 ? DirectionOr(d, Axis(0)) * half.x : Vec3d{};
      facet.Add(out + Axis(1) * half.y);
      if (half.y > 0) facet.Add(out - Axis(1) * half.y);
      break;
    }
    case Convex::Kind::kHull:
      AddHullFace(convex, direction, facet);
      break;
    case Convex::Kind::kTriangle:
      for (int i = 0; i < 3; ++i) facet.Add(Axis(i));
      break;
    case Convex::Kind::kCylinder:
    case Convex::Kind::kCone: {
      const Radial radial(d);
      const bool is_cone = convex.kind == Convex::Kind::kCone;
      const double end = is_cone || d.y < 0 ? -1 : 1;
      if (facing(Axis(1) * end) > facing(radial.At(2 * half.y, is_cone ? half.x : 0))) {
        AddRim(d, half.x, half.y * end, facet);
      } else {
        facet.Add(radial.At(is_cone ? 0 : half.x, half.y));
        facet.Add(radial.At(half.x, 0) - Vec3d{0, half.y, 0});
      }
    }
  }
  for (int i = 0; i < facet.count; ++i)
    facet.corners[i] = map(facet.corners[i]) + direction * convex.radius;
}

}  // namespace spindrift
