// Fills a solid with a lattice of particles, and adds it to a structure as one shape-matched body.
#pragma once

#include "gpu/model/structure.h"

namespace spindrift {

// See ShapeMatched in scene.proto.
struct Voxels {
  double spacing;
  double density;
  // The elastic modulus, or zero for a rigid shape-matched body.
  double stiffness;
  // The side of a cluster, in spacings.
  int cluster;
  bool is_planar;
};

// A solid that is scaled but not yet rotated, so that the lattice lies along its own axes.
struct Blank {
  // `scaled` followed by `placement` is the whole of the shape's transform at `time`.
  Blank(const Shape& shape, double time, bool is_planar);

  // Estimates the diameter of the largest sphere that fits inside the solid.
  double Thickness() const;

  const Shape& shape;
  Pose scaled;
  Affine placement;
  Bounds bounds;
};

// Adds one part, or nothing if no point of the lattice lies inside the solid.
void AddBody(Structure& structure, const Voxels& settings, const Blank& solid, const Pose& world);

}  // namespace spindrift
