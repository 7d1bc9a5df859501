// What cloth, strands, bodies and quads look like at a frame. Host code.
#pragma once

#include "gpu/model/model.h"
#include "gpu/model/object_surface.h"

namespace spindrift {

// One for each object that has a structure. It does not depend on the particles' order.
std::vector<ObjectSurface> SurfacesOf(const Model& model, const HostParticles& particles);

}  // namespace spindrift
