#pragma once

#include <vector>

#include "gpu/model/structure.h"

namespace spindrift {

// The mesh that a cloth, strand, soft body or ragdoll is drawn as at one frame.
struct ObjectSurface {
  int32_t object;
  std::vector<Vec3f> vertices;
  // Of each vertex, where the vertices are the object's own particles.
  std::vector<int64_t> ids;
  std::vector<Polygon> faces;
};

}  // namespace spindrift
