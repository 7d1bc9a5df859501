#pragma once

#include "client/text/file_finder.h"
#include "spindrift/v1/scene.pb.h"

namespace spindrift::client {

// The vertices of a PLY, with their properties named as a run writes them.
absl::StatusOr<v1::ParticleList> ReadParticles(const std::filesystem::path& path,
                                               const FileFinder& find);

}  // namespace spindrift::client
