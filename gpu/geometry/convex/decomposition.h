// Approximate convex decomposition, after Mamou's V-HACD and Wei and others' CoACD: the piece that
// its hull fits worst is cut by the plane that leaves the least volume in hulls, until all fit.
//
// The cuts are along the axes, so a piece is the mesh within a box. Nothing is voxelised, and the
// hulls hold the whole mesh.
#pragma once

#include "gpu/geometry/convex/hull.h"
#include "gpu/geometry/mesh.h"

namespace spindrift {

// `tolerance` is in metres. Flat parts of an open mesh are given a little of it as their thickness.
std::vector<Hull> Decompose(const Mesh& mesh, int most_pieces, double tolerance);

}  // namespace spindrift
