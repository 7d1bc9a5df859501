// Helps to write one scene at any angle to the axes, and far from the origin.
#pragma once

#include <cmath>
#include <ostream>
#include <string>

#include <absl/strings/str_format.h>

#include "gpu/math/vec3.h"

namespace spindrift::test {

inline std::string Yaml(const Vec3d& v) {
  return absl::StrFormat("[%.12g, %.12g, %.12g]", v.x, v.y, v.z);
}

// A frame of reference, given as a scene's `transform` is.
struct Turned {
  Vec3d degrees = {};
  Vec3d origin = {};

  Vec3d Direction(Vec3d v) const {
    for (int axis = 0; axis < 3; ++axis) {
      const double angle = degrees[axis] * M_PI / 180;
      const Vec3d along = Axis(axis) * v[axis];
      v = along + (v - along) * std::cos(angle) + Cross(Axis(axis), v) * std::sin(angle);
    }
    return v;
  }
  Vec3d LocalDirection(const Vec3d& v) const {
    return {Dot(v, Direction({1, 0, 0})), Dot(v, Direction({0, 1, 0})),
            Dot(v, Direction({0, 0, 1}))};
  }
  Vec3d LocalPoint(const Vec3d& point) const { return LocalDirection(point - origin); }
  std::string Transform() const {
    return absl::StrFormat("{rotate: %s, translate: %s}", Yaml(degrees), Yaml(origin));
  }
};

// One way of running a scene.
struct Variation {
  std::string name;
  double spacing;
  Turned frame;
};

inline void PrintTo(const Variation& variation, std::ostream* out) { *out << variation.name; }

}  // namespace spindrift::test
