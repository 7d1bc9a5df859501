// What cloth, strands, bodies and quads look like at a frame. Host code.
#pragma once

#include "gpu/model/model.h"

namespace spindrift {

struct ObjectSurface {
  int32_t object;
  std::vector<Vec3f> vertices;
  // Of each vertex, where the vertices are the object's own particles.
  std::vector<int64_t> ids;
  std::vector<Polygon> faces;
};

// One for each object that has a structure. It does not depend on the particles' order.
std::vector<ObjectSurface> SurfacesOf(const Model& model, const HostParticles& particles);

}  // namespace spindrift
