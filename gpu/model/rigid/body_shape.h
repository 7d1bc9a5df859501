// The collision shapes and mass properties of rigid bodies. A shape is a compound of convex pieces,
// and has its centre of mass at the origin.
#pragma once

#include <vector>

#include "gpu/geometry/convex/convex.h"
#include "gpu/geometry/convex/hull.h"
#include "gpu/geometry/shape.h"
#include "gpu/math/symmetric.h"

namespace spindrift {

// One convex piece of a shape, in the body's local axes.
struct ConvexPiece {
  Convex convex;
  // The radius of the largest ball about the piece's centre that fits inside it, approximately.
  double inner_radius = 0;
  // The greatest distance of any of its points from the body's centre of mass.
  double outer_radius = 0;
};

struct BodyShape {
  // A range of BodyShapeLibrary::pieces.
  int32_t first_piece = 0, end_piece = 0;
  double mass = 0, volume = 0;
  Symmetric<float> inertia = {}, inverse_inertia = {};
  // The smallest inner radius and the largest outer radius among the pieces.
  float inner_radius = 0, outer_radius = 0;
  // Whether the moment of inertia is the same about every axis.
  int32_t is_isotropic = 0;
  // For a slender shape, the axis with the smallest moment of inertia. Otherwise zero.
  Vec3f long_axis = {};
  // Whether the scene has a liquid that cannot resolve the shape, and so meets it only through
  // gpu/coupling/immersion.h. See kSmallBodySpacings.
  int32_t is_small = 0;
};

// The volume moments of a solid: the integrals of 1, of r and of r · rᵀ over it.
struct Moments {
  double volume = 0;
  Vec3d first = {};
  Symmetric<double> second = {};

  static Moments Of(const Primitive& primitive);
  // The triangles must form closed shells.
  static Moments Of(const std::vector<Triangle>& triangles);

  Moments Transformed(const Affine& map) const;
  void operator+=(const Moments& other);
  Vec3d centre() const { return first / volume; }
};

// The convex parts of a compound shape in one coordinate system, before any scale is applied.
struct Assembly {
  struct Part {
    // A part is a hull if this range has faces, and otherwise the primitive. `map` places either
    // one in the assembly.
    HullRange hull;
    Primitive primitive;
    Affine map;

    // Returns the part, transformed by `outer`. The result has no hull tables yet.
    Convex ToConvex(const Affine& outer) const {
      return hull.end_face > 0
                 ? Convex{.kind = Convex::Kind::kHull, .hull = hull, .transform = outer.After(map)}
                 : Convex::Of(primitive, outer.After(map));
    }
  };

  std::vector<Part> parts;
  Moments moments;
};

// All the body shapes of a scene, in flat tables that can be copied to a device.
class BodyShapeLibrary {
 public:
  // A hull with more vertices than this is simplified to this many.
  static constexpr size_t kMaxVertices = 256;

  // Adds the hull to the assembly's parts, but not to its moments.
  void AddHull(Hull hull, const Affine& map, Assembly& assembly);
  // Adds a shape and returns its index. Its mass is `mass`, or if that is zero, follows from
  // `density`.
  int32_t AddShape(const Assembly& assembly, const Vec3d& scale, double density, double mass);

  // The result points to host memory, so kernels cannot use it.
  HullTables tables() const { return {{vertices.data()}, {corners.data()}, {faces.data()}}; }

  std::vector<BodyShape> shapes;
  std::vector<ConvexPiece> pieces;
  std::vector<Vec3d> vertices, corners;
  std::vector<HullFace> faces;
};

}  // namespace spindrift
