#pragma once

#include <vector>

#include "gpu/model/model.h"
#include "spindrift/v1/frame.pb.h"

namespace spindrift::server {

// Returns at least one chunk for each object that has a surface.
std::vector<v1::SurfaceChunk> EncodeSurfaces(const Model& model, const HostParticles& particles,
                                             double time);

}  // namespace spindrift::server
