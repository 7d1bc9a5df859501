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
  std::vector<int32_t> listed;
};

BakedField BakeField(const Mesh& mesh, double reach);

}  // namespace spindrift
