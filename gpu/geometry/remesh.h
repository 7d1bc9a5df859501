// Shapes as meshes whose triangles share their vertices.
#pragma once

#include "gpu/geometry/shape.h"

namespace spindrift {

// A bounded primitive in its own space, with `segments` round its axis: a multiple of four.
std::vector<Triangle> Tessellate(const Primitive& primitive, int segments);

// In the world. A mesh keeps the order of its vertices. A primitive gets triangles about `size`
// across and of even shape, where `is_even`, and otherwise as few as look round at that size.
IndexedMesh SurfaceOf(const Shape& shape, const Pose& pose, double size, bool is_even);

// Halves edges until none is over `longest`. The vertices that it had stay first.
IndexedMesh Subdivided(IndexedMesh mesh, double longest);

double AreaOf(const IndexedMesh& mesh);
// Whether as many faces run along each edge one way as the other.
bool IsClosed(const IndexedMesh& mesh);

}  // namespace spindrift
