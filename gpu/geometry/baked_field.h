// Builds the octree of a mesh's DistanceField on the host.
#pragma once

#include <vector>

#include "gpu/geometry/distance_field.h"
#include "gpu/geometry/mesh.h"

namespace spindrift {

// The arrays of a DistanceField, in host memory.
struct BakedField {
  Vec3d centre = {};
  double half_size = 0;
  std::vector<FieldCell> cells;
  std::vector<int32_t> triangle_indices;
};

// The field is valid up to `range` from the mesh, measured in the mesh's own space.
BakedField BakeField(const Mesh& mesh, double range);

}  // namespace spindrift
