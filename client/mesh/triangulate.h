#pragma once

#include "client/mesh/polygon_mesh.h"

namespace spindrift::client {

// Appends n - 2 triangles that cover a face of n corners, with the same winding. The face may be
// concave, not quite flat, or joined to its holes by doubled edges.
void Triangulate(std::span<const Point> vertices, std::span<const uint32_t> face,
                 std::vector<uint32_t>& triangles);

}  // namespace spindrift::client
