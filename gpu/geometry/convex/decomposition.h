// Approximate convex decomposition, after Mamou's V-HACD and CoACD by Wei and others. The most
// concave piece is cut by the plane that minimises the volume of the two resulting hulls, and this
// repeats until every piece is within the tolerance.
//
// The cuts are axis-aligned, so a piece is the part of the mesh within a box. Nothing is voxelised,
// and the hulls together contain the whole mesh.
#pragma once

#include "gpu/geometry/convex/hull.h"
#include "gpu/geometry/mesh.h"

namespace spindrift {

// `tolerance` is the concavity that a piece may have, in metres. Flat parts of an open mesh are
// given a fraction of it as their thickness.
std::vector<Hull> Decompose(const Mesh& mesh, int max_pieces, double tolerance);

}  // namespace spindrift
