// Finds which parts of a triangle soup enclose a volume.
#pragma once

#include <array>
#include <vector>

#include "gpu/geometry/triangle.h"

namespace spindrift {

using Face = std::array<int32_t, 3>;

// Indices are in range and coordinates finite; nothing else is assumed.
struct IndexedMesh {
  std::vector<Vec3d> vertices;
  std::vector<Face> faces;
  // One for each vertex, or none.
  std::vector<Vec3f> colours;
  // One for each corner of each face, or none.
  std::vector<Vec3f> uvs;
  // Says that it was made closed and facing outwards, and needs no repair.
  bool is_sound = false;

  Triangle TriangleOf(const Face& face) const {
    return {vertices[face[0]], vertices[face[1]], vertices[face[2]]};
  }
};

// Where a repaired triangle came from.
struct FaceOrigin {
  int32_t face;
  // Whether its second and third corners have changed places.
  bool flipped;

  int Corner(int corner) const { return flipped && corner > 0 ? 3 - corner : corner; }
};

struct ShellTriangle {
  Triangle triangle;
  bool closed;
  FaceOrigin origin;
};

// Welds vertices, drops faces with no area, and winds each connected shell the way that most of its
// faces were wound. Cracks under a millionth of the mesh's size are closed.
std::vector<ShellTriangle> FindShells(const IndexedMesh& source);

}  // namespace spindrift
