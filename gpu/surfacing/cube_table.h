// The triangles of marching cubes (Lorensen and Cline 1987), for each set of corners that are
// inside.
#pragma once

#include <cstdint>
#include <vector>

namespace spindrift::surfacing {

// Bits 0, 1 and 2 of a corner's number choose the upper side in x, y and z. An edge's number is its
// lower corner's times 4, plus its axis.
struct CubeCase {
  static constexpr int kMaxTriangles = 5;

  uint8_t triangles;
  // Anticlockwise from outside.
  uint8_t edges[3 * kMaxTriangles];
};

// Bit n of the index is set where corner n is inside. Any field gives a closed, manifold mesh.
const std::vector<CubeCase>& CubeCases();

}  // namespace spindrift::surfacing
