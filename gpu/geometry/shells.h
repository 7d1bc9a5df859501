// Finds which parts of a triangle soup enclose a volume.
#pragma once

#include <array>
#include <vector>

#include "gpu/geometry/triangle.h"

namespace spindrift {

// Indices are in range and coordinates finite; nothing else is assumed.
struct IndexedMesh {
  std::vector<Vec3d> vertices;
  std::vector<std::array<int32_t, 3>> faces;
};

struct ShellTriangle {
  Triangle triangle;
  bool closed;
};

// Welds vertices, drops faces with no area, and winds each connected shell the way that most of its
// faces were wound. Cracks under a millionth of the mesh's size are closed.
std::vector<ShellTriangle> FindShells(IndexedMesh mesh);

}  // namespace spindrift
