// Builds the render meshes of cloth, strands, shape-matched bodies and quads, on the host.
#pragma once

#include "gpu/model/model.h"
#include "gpu/model/object_surface.h"

namespace spindrift {

// Returns a mesh for each object that has a structure. The result does not depend on the particles'
// order.
std::vector<ObjectSurface> SurfacesOf(const Model& model, const HostParticles& particles);

}  // namespace spindrift
