// Repairs a triangle soup, and finds which parts of it enclose a volume.
#pragma once

#include <array>
#include <vector>

#include "gpu/geometry/triangle.h"

namespace spindrift {

using Face = std::array<int32_t, 3>;

// Its indices must be in range and its coordinates finite. Nothing else is assumed.
struct IndexedMesh {
  std::vector<Vec3d> vertices;
  std::vector<Face> faces;
  // This is empty, or has one colour for each vertex.
  std::vector<Vec3f> colours;
  // This is empty, or has one UV for each corner of each face.
  std::vector<Vec3f> uvs;
  // Whoever made the mesh sets this if it is closed and faces outwards, and so needs no repair.
  bool is_watertight = false;

  Triangle TriangleOf(const Face& face) const {
    return {vertices[face[0]], vertices[face[1]], vertices[face[2]]};
  }
};

// The source face that a repaired triangle came from.
struct FaceOrigin {
  int32_t face;
  // Whether the repair swapped its second and third corners.
  bool flipped;

  int Corner(int corner) const { return flipped && corner > 0 ? 3 - corner : corner; }
};

struct ShellTriangle {
  Triangle triangle;
  bool closed;
  FaceOrigin origin;
};

// Welds vertices, drops faces with no area, and gives each connected shell the winding that most of
// its faces had. Cracks narrower than a millionth of the mesh's size are closed.
std::vector<ShellTriangle> FindShells(const IndexedMesh& source);

}  // namespace spindrift
