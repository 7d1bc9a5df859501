// The convex primitives, centred on the origin with y as their axis.
//
// Each primitive provides three functions, and queries, contacts and seeding use only these.
// `Faces` visits the half-spaces whose intersection is the primitive, and gives a curved face as
// its tangent plane near the query point. `Closest` returns the primitive's nearest point to a
// point outside it. `Extent` is its support function: how far it extends in a direction.
#pragma once

#include <type_traits>

#include "gpu/math/vec3.h"

namespace spindrift {

// A surface's tangent plane near a query point: the point's signed distance in front of the plane,
// and the plane's unit normal.
struct Surface {
  double distance;
  Vec3d normal;
};

// A point in cylindrical coordinates about the y axis.
struct Radial {
  double radius;
  Vec3d outward;

  SD_INLINE explicit Radial(const Vec3d& p)
      : radius(Sqrt(p.x * p.x + p.z * p.z)), outward(DirectionOr({p.x, 0, p.z}, {1, 0, 0})) {}
  SD_INLINE Vec3d At(double r, double y) const { return outward * r + Vec3d{0, y, 0}; }
};

// Everything below y = 0.
struct HalfSpace {
  static constexpr int kFaceCount = 1;

  template <class Visit>
  SD_INLINE void Faces(const Vec3d& p, const Visit& visit) const {
    visit(Surface{p.y, {0, 1, 0}});
  }
  SD_INLINE Vec3d Closest(const Vec3d& p) const { return {p.x, 0, p.z}; }
  SD_INLINE double Extent(const Vec3d& /*direction*/) const { return kFar; }
};

struct Box {
  static constexpr int kFaceCount = 6;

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

// A capsule of zero height is a sphere.
struct Capsule {
  static constexpr int kFaceCount = 1;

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
  static constexpr int kFaceCount = 3;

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

// The cone's tip points along +y.
struct Cone {
  static constexpr int kFaceCount = 2;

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
  // No switch over these kinds has a default, so the compiler reports each one that lacks a new
  // kind. Choose between kinds with a switch, and not with `if` or `?:`.
  enum class Kind { kHalfSpace, kBox, kCapsule, kCylinder, kCone };

  // The most faces that any kind has.
  static constexpr int kMaxFaces = 6;

  Kind kind = Kind::kHalfSpace;
  // The half extent on each axis. For a round shape, x is the radius.
  Vec3d half = {};

  SD_INLINE bool is_bounded() const {
    switch (kind) {
      case Kind::kBox:
      case Kind::kCapsule:
      case Kind::kCylinder:
      case Kind::kCone:
        return true;
      case Kind::kHalfSpace:
        break;
    }
    return false;
  }

  // Whether the first face that `Faces` visits is curved. The other faces are always flat.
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

  // Calls `function` with the struct above that implements this kind.
  template <class Function>
  SD_INLINE auto Dispatch(const Function& function) const {
    switch (kind) {
      case Kind::kBox:
        return function(Box{half});
      case Kind::kCapsule:
        return function(Capsule{half.x, half.y});
      case Kind::kCylinder:
        return function(Cylinder{half.x, half.y});
      case Kind::kCone:
        return function(Cone{half.x, half.y});
      case Kind::kHalfSpace:
        break;
    }
    return function(HalfSpace{});
  }

  template <class Visit>
  SD_INLINE void Faces(const Vec3d& p, const Visit& visit) const {
    Dispatch([&](const auto& shape) SD_LAMBDA {
      static_assert(std::remove_reference_t<decltype(shape)>::kFaceCount <= kMaxFaces);
      shape.Faces(p, visit);
    });
  }

  // Returns the face that `p` is farthest in front of. For a point inside, that is the nearest
  // face.
  SD_INLINE Surface OutermostFace(const Vec3d& p) const {
    Surface outermost{-kFar, {0, 1, 0}};
    Faces(p, [&](const Surface& face) SD_LAMBDA {
      if (face.distance > outermost.distance) outermost = face;
    });
    return outermost;
  }

  // Returns the surface at its nearest point to `p`. The distance is negative inside.
  SD_INLINE Surface Nearest(const Vec3d& p) const {
    const Surface face = OutermostFace(p);
    if (face.distance <= 0) return face;
    const Vec3d away = p - Dispatch([&](const auto& shape) SD_LAMBDA { return shape.Closest(p); });
    return {Length(away), DirectionOr(away, face.normal)};
  }

  // The largest value of Dot(direction, p) in the shape.
  SD_INLINE double Extent(const Vec3d& direction) const {
    return Dispatch([&](const auto& shape) SD_LAMBDA { return shape.Extent(direction); });
  }
};

}  // namespace spindrift
