// Fills a solid with a lattice of particles, and adds it to a structure as one shape-matched body.
#pragma once

#include "gpu/model/structure.h"

namespace spindrift {

// See ShapeMatched in scene.proto.
struct ShapeMatchSettings {
  double spacing;
  double density;
  // The elastic modulus, or zero for a rigid shape-matched body.
  double stiffness;
  // The side of a cluster, in spacings.
  int cluster;
  bool is_planar;
};

// A solid that is scaled but not yet rotated, so that the lattice lies along its own axes.
struct UnrotatedSolid {
  // `scaled` followed by `placement` is the whole of the shape's transform at `time`.
  UnrotatedSolid(const Shape& shape, double time, bool is_planar);

  // Estimates the diameter of the largest sphere that fits inside the solid.
  double Thickness() const;

  const Shape& shape;
  Pose scaled;
  Affine placement;
  Bounds bounds;
};

// Adds one part, or nothing if no point of the lattice lies inside the solid.
void AddShapeMatchedBody(Structure& structure, const ShapeMatchSettings& settings,
                         const UnrotatedSolid& solid, const Pose& world);

}  // namespace spindrift
