// The render mesh of a deformable object or a ragdoll.
#pragma once

#include <vector>

#include "gpu/model/structure.h"

namespace spindrift {

// The mesh that a cloth, strand, soft body or ragdoll is drawn as at one frame.
struct ObjectSurface {
  int32_t object;
  std::vector<Vec3f> vertices;
  // The particle id of each vertex. It is empty unless the vertices are the object's own particles.
  std::vector<int64_t> ids;
  std::vector<Polygon> faces;
};

}  // namespace spindrift
