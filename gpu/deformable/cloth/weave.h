// Adds cloth and strands to a structure. Each call but AddStrand makes one part.
#pragma once

#include "gpu/model/structure.h"

namespace spindrift {

// See Cloth and Rope in scene.proto.
struct Weave {
  double spacing;
  double density, stretch, shear, bending;
  double thickness = 0;
};

// How many spans a side or a line is cut into.
inline int64_t SpansOf(double length, double spacing) {
  return Max<int64_t>(RoundToInt(length / spacing), 1);
}

// Its vertices run along u, then v.
void AddSheet(Structure& structure, const Weave& weave, const Vec3d& origin, const Vec3d& u,
              const Vec3d& v);
// The mesh is welded, and has no edge longer than kLongestClothEdge spacings.
inline constexpr double kLongestClothEdge = 1.42;
void AddCloth(Structure& structure, const Weave& weave, const IndexedMesh& mesh);
void AddStrand(Structure& structure, const Weave& weave, const Vec3d& from, const Vec3d& to);

}  // namespace spindrift
