// Turns shapes into indexed meshes, whose triangles share their vertices.
#pragma once

#include "gpu/geometry/shape.h"

namespace spindrift {

// Tessellates a bounded primitive in its own space. `segments` is the number of divisions around
// its axis, and must be a multiple of four.
std::vector<Triangle> Tessellate(const Primitive& primitive, int segments);

// Returns a shape's surface in world space. A mesh keeps the order of its vertices. If
// `is_uniform`, a primitive gets evenly shaped triangles about `size` across; otherwise it gets as
// few as look round at that size.
IndexedMesh SurfaceOf(const Shape& shape, const Pose& pose, double size, bool is_uniform);

// Bisects edges until none is longer than `max_edge`. The original vertices keep their indices.
IndexedMesh Subdivided(IndexedMesh mesh, double max_edge);

double AreaOf(const IndexedMesh& mesh);
// Whether every edge is used by as many faces in one direction as in the other.
bool IsClosed(const IndexedMesh& mesh);

}  // namespace spindrift
