// Assets as files that the client reads back without any rounding.
#pragma once

#include <string>

#include "gpu/geometry/shells.h"
#include "spindrift/v1/scene.pb.h"

namespace spindrift::server {

std::string ToPly(const IndexedMesh& mesh);
// `list` must have been checked by LoadParticles.
std::string ToPly(const v1::ParticleList& list);
std::string ToNpy(const v1::FloatArray& array);

}  // namespace spindrift::server
