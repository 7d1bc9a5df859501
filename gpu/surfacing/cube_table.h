// The case table of marching cubes (Lorensen and Cline 1987): the triangles for each set of corners
// that are inside the surface.
#pragma once

#include <cstdint>
#include <vector>

namespace spindrift::surfacing {

// Bits 0, 1 and 2 of a corner's index choose the upper side in x, y and z. An edge's index is 4
// times that of its lower corner, plus its axis.
struct CubeCase {
  static constexpr int kMaxTriangles = 5;

  uint8_t triangles;
  // The edges that each triangle's vertices lie on, anticlockwise as seen from outside the surface.
  uint8_t edges[3 * kMaxTriangles];
};

// Bit n of a case's index is set if corner n is inside. The table gives a closed, manifold mesh for
// any field.
const std::vector<CubeCase>& CubeCases();

}  // namespace spindrift::surfacing
