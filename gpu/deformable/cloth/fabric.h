// Adds cloth and strands to a structure. AddSheet and AddCloth each make one part; AddStrand adds
// to the part that is being built.
#pragma once

#include "gpu/model/structure.h"

namespace spindrift {

// The material of a cloth or a strand; see Cloth and Rope in scene.proto.
struct FabricSettings {
  double spacing;
  double density, stretch, shear, bending;
  double thickness = 0;
};

// The number of segments that a side of a sheet, or a strand, is divided into.
inline int64_t SegmentCount(double length, double spacing) {
  return Max<int64_t>(RoundToInt(length / spacing), 1);
}

// Adds a parallelogram of cloth. Its vertices are numbered along `u` first, and then along `v`.
void AddSheet(Structure& structure, const FabricSettings& fabric, const Vec3d& origin,
              const Vec3d& u, const Vec3d& v);
// The mesh must be welded, and have no edge longer than kMaxClothEdge spacings.
void AddCloth(Structure& structure, const FabricSettings& fabric, const IndexedMesh& mesh);
void AddStrand(Structure& structure, const FabricSettings& fabric, const Vec3d& from,
               const Vec3d& to);

}  // namespace spindrift
