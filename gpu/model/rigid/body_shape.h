// The shapes that rigid bodies have, each about its own centre of mass.
#pragma once

#include <vector>

#include "gpu/geometry/convex/convex.h"
#include "gpu/geometry/convex/hull.h"
#include "gpu/geometry/shape.h"
#include "gpu/math/symmetric.h"

namespace spindrift {

struct ConvexPiece {
  Convex convex;
  // About the radius of the largest ball at its centre, and the farthest that it is from the
  // body's.
  double inner = 0;
  double reach = 0;
};

struct BodyShape {
  int32_t first_piece = 0, end_piece = 0;
  double mass = 0, volume = 0;
  Symmetric<float> inertia = {}, inverse_inertia = {};
  // The least of its pieces' and the greatest.
  float inner = 0, reach = 0;
  // Whether its inertia is the same about every axis.
  int32_t is_even = 0;
  // Of a slender one, the axis that it turns about most easily. Otherwise zero.
  Vec3f length_axis = {};
};

// The integrals of 1, of r and of r · rᵀ over a solid.
struct Moments {
  double volume = 0;
  Vec3d first = {};
  Symmetric<double> second = {};

  static Moments Of(const Primitive& primitive);
  // Of closed shells.
  static Moments Of(const std::vector<Triangle>& triangles);

  Moments Mapped(const Affine& map) const;
  void operator+=(const Moments& other);
  Vec3d centre() const { return first / volume; }
};

// Convex parts in one space, before any scale.
struct Assembly {
  struct Part {
    // For a hull, its range and the map; otherwise the primitive and the map.
    HullRange hull;
    Primitive primitive;
    Affine map;

    // Without its tables.
    Convex Under(const Affine& outer) const {
      return hull.end_face > 0
                 ? Convex{.kind = Convex::Kind::kHull, .hull = hull, .place = outer.After(map)}
                 : Convex::Of(primitive, outer.After(map));
    }
  };

  std::vector<Part> parts;
  Moments moments;
};

class BodyShapeLibrary {
 public:
  // A hull with more is thinned out to this many.
  static constexpr size_t kMaxVertices = 256;

  // Adds to the assembly's parts, but not to its moments.
  void AddHull(Hull hull, const Affine& map, Assembly& assembly);
  // Returns its number. It has `mass`, or if that is zero, `density`.
  int32_t AddShape(const Assembly& assembly, const Vec3d& scale, double density, double mass);

  // For host code.
  HullTables tables() const { return {{vertices.data()}, {corners.data()}, {faces.data()}}; }

  std::vector<BodyShape> forms;
  std::vector<ConvexPiece> pieces;
  std::vector<Vec3d> vertices, corners;
  std::vector<HullFace> faces;
};

}  // namespace spindrift
