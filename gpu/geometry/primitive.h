// The convex shapes, centred on the origin with y as their axis.
//
// Each gives three things: its faces, as half-spaces whose intersection it is; the point of it
// nearest to a point outside; and how far it extends in a direction. Queries, contacts and seeding
// are built on those alone.
#pragma once

#include "gpu/math/vec3.h"

namespace spindrift {

// The surface as seen from a point: how far the point is in front of it, and which way it faces.
struct Surface {
  double distance;
  Vec3d normal;
};

// A point in the plane of the y axis.
struct Radial {
  double radius;
  Vec3d outward;

  SD_INLINE explicit Radial(const Vec3d& p)
      : radius(Sqrt(p.x * p.x + p.z * p.z)), outward(DirectionOr({p.x, 0, p.z}, {1, 0, 0})) {}
  SD_INLINE Vec3d At(double r, double y) const { return outward * r + Vec3d{0, y, 0}; }
};

// Everything below y = 0.
struct HalfSpace {
  template <class Visit>
  SD_INLINE void Faces(const Vec3d& p, const Visit& visit) const {
    visit(Surface{p.y, {0, 1, 0}});
  }
  SD_INLINE Vec3d Closest(const Vec3d& p) const { return {p.x, 0, p.z}; }
  SD_INLINE double Extent(const Vec3d& /*direction*/) const { return kFar; }
};

struct Box {
  Vec3d half;

  template <class Visit>
  SD_INLINE void Faces(const Vec3d& p, const Visit& visit) const {
    visit(Surface{p.x - half.x, {1, 0, 0}});
    visit(Surface{-p.x - half.x, {-1, 0, 0}});
    visit(Surface{p.y - half.y, {0, 1, 0}});
    visit(Surface{-p.y - half.y, {0, -1, 0}});
    visit(Surface{p.z - half.z, {0, 0, 1}});
    visit(Surface{-p.z - half.z, {0, 0, -1}});
  }
  SD_INLINE Vec3d Closest(const Vec3d& p) const { return Min(Max(p, -half), half); }
  SD_INLINE double Extent(const Vec3d& direction) const { return Dot(Abs(direction), half); }
};

// With no height, a sphere.
struct Capsule {
  double radius, half_height;

  SD_INLINE Vec3d Core(const Vec3d& p) const {
    return {0, Clamp(p.y, -half_height, half_height), 0};
  }
  template <class Visit>
  SD_INLINE void Faces(const Vec3d& p, const Visit& visit) const {
    visit(Surface{Length(p - Core(p)) - radius, DirectionOr(p - Core(p), {1, 0, 0})});
  }
  SD_INLINE Vec3d Closest(const Vec3d& p) const {
    return Core(p) + DirectionOr(p - Core(p), {1, 0, 0}) * radius;
  }
  SD_INLINE double Extent(const Vec3d& direction) const {
    return Abs(direction.y) * half_height + Length(direction) * radius;
  }
};

struct Cylinder {
  double radius, half_height;

  template <class Visit>
  SD_INLINE void Faces(const Vec3d& p, const Visit& visit) const {
    const Radial radial(p);
    visit(Surface{radial.radius - radius, radial.outward});
    visit(Surface{p.y - half_height, {0, 1, 0}});
    visit(Surface{-p.y - half_height, {0, -1, 0}});
  }
  SD_INLINE Vec3d Closest(const Vec3d& p) const {
    const Radial radial(p);
    return radial.At(Min(radial.radius, radius), Clamp(p.y, -half_height, half_height));
  }
  SD_INLINE double Extent(const Vec3d& direction) const {
    return Abs(direction.y) * half_height + Radial(direction).radius * radius;
  }
};

// The tip is at the top.
struct Cone {
  double radius, half_height;

  template <class Visit>
  SD_INLINE void Faces(const Vec3d& p, const Visit& visit) const {
    const Vec3d normal = DirectionOr(Radial(p).At(2 * half_height, radius), {0, 1, 0});
    visit(Surface{Dot(p - Vec3d{0, half_height, 0}, normal), normal});
    visit(Surface{-p.y - half_height, {0, -1, 0}});
  }
  SD_INLINE Vec3d Closest(const Vec3d& p) const {
    const Radial radial(p);
    if (p.y < -half_height && radial.radius < radius) return {p.x, -half_height, p.z};
    const Vec3d tip{0, half_height, 0};
    const Vec3d slope = radial.At(radius, -2 * half_height);
    return tip + slope * Clamp(Dot(p - tip, slope) / Dot(slope, slope), 0.0, 1.0);
  }
  SD_INLINE double Extent(const Vec3d& direction) const {
    const double up = direction.y * half_height;
    return Max(up, Radial(direction).radius * radius - up);
  }
};

struct Primitive {
  // No switch over these has a default, so the compiler names each place that a new kind needs.
  enum class Kind { kHalfSpace, kBox, kCapsule, kCylinder, kCone };

  Kind kind = Kind::kHalfSpace;
  // Half the size on each axis; for round shapes, x is the radius.
  Vec3d half = {};

  // Whether the first of its faces is curved. The others are always flat.
  SD_INLINE bool has_curved_face() const {
    switch (kind) {
      case Kind::kCapsule:
      case Kind::kCylinder:
      case Kind::kCone:
        return true;
      case Kind::kHalfSpace:
      case Kind::kBox:
        break;
    }
    return false;
  }

  template <class Use>
  SD_INLINE auto With(const Use& use) const {
    switch (kind) {
      case Kind::kBox:
        return use(Box{half});
      case Kind::kCapsule:
        return use(Capsule{half.x, half.y});
      case Kind::kCylinder:
        return use(Cylinder{half.x, half.y});
      case Kind::kCone:
        return use(Cone{half.x, half.y});
      case Kind::kHalfSpace:
        break;
    }
    return use(HalfSpace{});
  }

  template <class Visit>
  SD_INLINE void Faces(const Vec3d& p, const Visit& visit) const {
    With([&](const auto& shape) SD_LAMBDA { shape.Faces(p, visit); });
  }

  // The face that `p` is farthest in front of. Inside the shape, that is the nearest.
  SD_INLINE Surface OutermostFace(const Vec3d& p) const {
    Surface outermost{-kFar, {0, 1, 0}};
    Faces(p, [&](const Surface& face) SD_LAMBDA {
      if (face.distance > outermost.distance) outermost = face;
    });
    return outermost;
  }

  // The distance is negative inside.
  SD_INLINE Surface Nearest(const Vec3d& p) const {
    const Surface face = OutermostFace(p);
    if (face.distance <= 0) return face;
    const Vec3d away = p - With([&](const auto& shape) SD_LAMBDA { return shape.Closest(p); });
    return {Length(away), DirectionOr(away, face.normal)};
  }

  // The largest value of Dot(direction, p) in the shape.
  SD_INLINE double Extent(const Vec3d& direction) const {
    return With([&](const auto& shape) SD_LAMBDA { return shape.Extent(direction); });
  }
};

}  // namespace spindrift
