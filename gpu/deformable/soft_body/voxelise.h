// Adds a solid to a structure as one shape-matched part.
#pragma once

#include "gpu/model/structure.h"

namespace spindrift {

// See ShapeMatched in scene.proto.
struct Voxels {
  double spacing;
  double density;
  // Zero for a rigid body.
  double stiffness;
  // In spacings.
  int cluster;
  bool is_planar;
};

// A solid that is scaled but not yet turned, so that the lattice lies along its own axes.
struct Blank {
  // The whole of `shape`'s transform at `time` places it.
  Blank(const Shape& shape, double time, bool is_planar);

  // About the diameter of the largest ball that fits in it.
  double Thickness() const;

  const Shape& shape;
  Pose scaled;
  Affine placement;
  Bounds bounds;
};

// Adds no part if the lattice misses the solid.
void AddBody(Structure& structure, const Voxels& voxels, const Blank& blank, const Pose& world);

}  // namespace spindrift
