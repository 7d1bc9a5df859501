// Adds cloth and strands to a structure. AddSheet and AddCloth each make one part; AddStrand adds
// to the part that is being built.
#pragma once

#include "gpu/model/structure.h"

namespace spindrift {

// The material of a cloth or a strand; see Cloth and Rope in scene.proto.
struct Weave {
  double spacing;
  double density, stretch, shear, bending;
  double thickness = 0;
};

// The number of segments that a side of a sheet, or a strand, is divided into.
inline int64_t SpansOf(double length, double spacing) {
  return Max<int64_t>(RoundToInt(length / spacing), 1);
}

// Adds a parallelogram of cloth. Its vertices are numbered along `u` first, and then along `v`.
void AddSheet(Structure& structure, const Weave& weave, const Vec3d& origin, const Vec3d& u,
              const Vec3d& v);
// The mesh given to AddCloth must be welded, and have no edge longer than this many spacings.
inline constexpr double kLongestClothEdge = 1.42;
void AddCloth(Structure& structure, const Weave& weave, const IndexedMesh& mesh);
void AddStrand(Structure& structure, const Weave& weave, const Vec3d& from, const Vec3d& to);

}  // namespace spindrift
