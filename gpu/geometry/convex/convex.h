// A convex shape for collision detection. It is a core shape under any affine transform, rounded by
// a convex radius. GJK and EPA work on the cores, through their support points.
#pragma once

#include "gpu/device/view.h"
#include "gpu/geometry/pose.h"
#include "gpu/geometry/triangle.h"

namespace spindrift {

// A flat face of a convex hull, in the plane Dot(normal, p) = height. Its corners are a range of
// HullTables::corners, in order around the face.
struct HullFace {
  Vec3d normal;
  double height;
  int32_t first_corner, corners;
};

struct HullTables {
  In<Vec3d> vertices, corners;
  In<HullFace> faces;
};

// The ranges of HullTables that belong to one hull.
struct HullRange {
  int32_t first_vertex = 0, end_vertex = 0, first_face = 0, end_face = 0;
};

// The supporting feature of a shape, which is the part that could lie flat on another shape: a
// point, a segment or a convex polygon.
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
  // The half extents, as in Primitive. A capsule has a non-zero x only under a non-uniform scale;
  // otherwise its core is a segment and `radius` rounds it.
  Vec3d half = {};
  // From the core's space to the world. Its offset is a point inside the shape. For a triangle, its
  // columns are the vectors from that point to the corners.
  Affine transform;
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

  // Returns a bounded primitive under an affine transform.
  static SD_INLINE Convex Of(const Primitive& primitive, const Affine& map) {
    Convex convex{.kind = KindOf(primitive.kind), .half = primitive.half, .transform = map};
    const double square = Dot(map.x, map.x);
    const double non_uniformity = Abs(Dot(map.y, map.y) - square) +
                                  Abs(Dot(map.z, map.z) - square) + Abs(Dot(map.x, map.y)) +
                                  Abs(Dot(map.y, map.z)) + Abs(Dot(map.z, map.x));
    // A scale counts as uniform if it is so to within this relative error.
    constexpr double kUniformTolerance = 1e-9;
    switch (convex.kind) {
      case Kind::kCapsule:
        if (non_uniformity < kUniformTolerance * square) {
          convex.radius = convex.half.x * Sqrt(square);
          convex.half.x = convex.half.z = 0;
        }
        break;
      case Kind::kBox:
      case Kind::kCylinder:
      case Kind::kCone:
      case Kind::kHull:
      case Kind::kTriangle:
        break;
    }
    return convex;
  }

  static SD_INLINE Convex Of(const Triangle& triangle) {
    const Vec3d centre = (triangle.a + triangle.b + triangle.c) / 3;
    return {.kind = Kind::kTriangle,
            .transform = {triangle.a - centre, triangle.b - centre, triangle.c - centre, centre}};
  }

  SD_INLINE const Vec3d& centre() const { return transform.offset; }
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

  // `axes` must preserve lengths, because the radius is not scaled.
  SD_INLINE Convex Transformed(const Affine& axes, const HullTables& new_tables) const {
    return {kind, hull, half, axes.After(transform), radius, new_tables};
  }

  // Returns the primitive that this was made from. Do not call it for a hull or a triangle.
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

// Returns the core's support point: its farthest point in `direction`, which may have any length.
SD_OUTLINE Vec3d CoreSupport(const Convex& convex, const Vec3d& direction) {
  const Vec3d d = convex.transform.Transposed(direction);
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
      double best_score = -kFar;
      for (int32_t i = convex.hull.first_vertex; i < convex.hull.end_vertex; ++i) {
        const double height = Dot(d, convex.tables.vertices[i]);
        if (height <= best_score) continue;
        best_score = height;
        best = convex.tables.vertices[i];
      }
  }
  return convex.transform(best);
}

// Returns the support point of the rounded shape. `direction` must be a unit vector.
SD_INLINE Vec3d Support(const Convex& convex, const Vec3d& direction) {
  return CoreSupport(convex, direction) + direction * convex.radius;
}

SD_OUTLINE Bounds BoundsOf(const Convex& convex) {
  const Affine& map = convex.transform;
  switch (convex.kind) {
    case Convex::Kind::kBox: {
      const Vec3d half =
          Abs(map.x) * convex.half.x + Abs(map.y) * convex.half.y + Abs(map.z) * convex.half.z;
      return {map.offset - half, map.offset + half};
    }
    case Convex::Kind::kCapsule:
    case Convex::Kind::kCylinder:
    case Convex::Kind::kCone:
    case Convex::Kind::kHull:
    case Convex::Kind::kTriangle:
      break;
  }
  Bounds bounds;
  for (int axis = 0; axis < 3; ++axis) {
    bounds.Include(Support(convex, Axis(axis)));
    bounds.Include(Support(convex, -Axis(axis)));
  }
  return bounds;
}

// Returns the matrix that transforms the core's face normals to the world, up to a positive scale.
SD_INLINE Affine NormalMap(const Affine& map) {
  const double sign = Dot(map.x, Cross(map.y, map.z)) < 0 ? -1 : 1;
  return {Cross(map.y, map.z) * sign, Cross(map.z, map.x) * sign, Cross(map.x, map.y) * sign};
}

// Returns the surface's tangent plane near a point. Near a hull's edge, that is the plane of one of
// its faces. Do not call it for a triangle.
SD_OUTLINE Surface SurfaceNear(const Convex& convex, const Vec3d& point) {
  const Pose pose = {convex.transform, convex.transform.Inverse()};
  const Vec3d local = pose.to_local(point);
  Surface surface{-kFar, Axis(1)};
  switch (convex.kind) {
    case Convex::Kind::kBox:
    case Convex::Kind::kCapsule:
    case Convex::Kind::kCylinder:
    case Convex::Kind::kCone:
    case Convex::Kind::kTriangle:
      surface = convex.primitive().Nearest(local);
      break;
    case Convex::Kind::kHull:
      break;
  }
  for (int32_t i = convex.hull.first_face; i < convex.hull.end_face; ++i) {
    const HullFace& face = convex.tables.faces[i];
    const double height = Dot(face.normal, local) - face.height;
    if (height > surface.distance) surface = {height, face.normal};
  }
  surface = pose.ToWorld(surface);
  return {surface.distance - convex.radius, surface.normal};
}

// Adds an octagon inscribed in the rim of a cylinder or a cone. If the rim is tilted, one corner is
// put at the rim's farthest point in `local_direction`.
SD_INLINE void AddRim(const Vec3d& local_direction, double radius, double y, Facet& facet) {
  // The tangent of the tilt below which the rim counts as level, and its corners stay fixed.
  constexpr double kLevelTilt = 1e-3;
  constexpr double kCos45 = 0.7071067811865476;
  const Radial radial(local_direction);
  const Vec3d first =
      radial.radius > kLevelTilt * Abs(local_direction.y) ? radial.outward : Axis(0);
  Vec3d spoke = first * radius;
  for (int i = 0; i < 8; ++i) {
    facet.Add({spoke.x, y, spoke.z});
    spoke = Vec3d{spoke.x - spoke.z, 0, spoke.x + spoke.z} * kCos45;
  }
}

// Adds the hull's face whose normal is nearest to `direction`.
SD_INLINE void AddHullFace(const Convex& convex, const Vec3d& direction, Facet& facet) {
  const Affine normals = NormalMap(convex.transform);
  int32_t best = convex.hull.first_face;
  double best_score = -kFar;
  for (int32_t i = best; i < convex.hull.end_face; ++i) {
    const Vec3d normal = normals.Linear(convex.tables.faces[i].normal);
    const double along = Dot(normal, direction);
    if (along * Abs(along) <= best_score * Dot(normal, normal)) continue;
    best_score = along * Abs(along) / Dot(normal, normal);
    best = i;
  }
  const HullFace& face = convex.tables.faces[best];
  for (int32_t i = 0; i < face.corners; ++i)
    facet.Add(convex.tables.corners[face.first_corner + i]);
}

// Finds the supporting feature that faces most nearly along `direction`, which is a unit vector.
SD_OUTLINE void FindFacet(const Convex& convex, const Vec3d& direction, Facet& facet) {
  const Affine& map = convex.transform;
  const Vec3d d = map.Transposed(direction);
  const Vec3d& half = convex.half;
  const Affine normals = NormalMap(map);
  const auto facing = [&](const Vec3d& normal) SD_LAMBDA {
    return Dot(DirectionOr(normals.Linear(normal), {}), direction);
  };
  // `end` is the sign of y at the cap, and `taper` is how much narrower the top is than the base.
  const auto add_cap_or_side = [&](double end, double top_radius, double taper) SD_LAMBDA {
    const Radial radial(d);
    if (facing(Axis(1) * end) > facing(radial.At(2 * half.y, taper))) {
      AddRim(d, half.x, half.y * end, facet);
    } else {
      facet.Add(radial.At(top_radius, half.y));
      facet.Add(radial.At(half.x, 0) - Vec3d{0, half.y, 0});
    }
  };
  facet.count = 0;
  switch (convex.kind) {
    case Convex::Kind::kBox: {
      const Vec3d cosines = {facing(Axis(0)), facing(Axis(1)), facing(Axis(2))};
      const int axis = Abs(cosines.x) == Largest(Abs(cosines))   ? 0
                       : Abs(cosines.y) == Largest(Abs(cosines)) ? 1
                                                                 : 2;
      for (int i = 0; i < 4; ++i) {
        facet.Add(Times(half, Axis(axis) * (cosines[axis] < 0 ? -1 : 1) +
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
      add_cap_or_side(d.y < 0 ? -1 : 1, half.x, 0);
      break;
    case Convex::Kind::kCone:
      add_cap_or_side(-1, 0, half.x);
      break;
  }
  for (int i = 0; i < facet.count; ++i)
    facet.corners[i] = map(facet.corners[i]) + direction * convex.radius;
}

}  // namespace spindrift
