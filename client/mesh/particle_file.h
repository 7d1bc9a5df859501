#pragma once

#include "client/text/file_finder.h"
#include "spindrift/v1/scene.pb.h"

namespace spindrift::client {

// From a cache of any format that has a reader, in metres and with y up. `of` is one of the objects
// that a PLY of ours names, or empty for all the points.
absl::StatusOr<v1::ParticleList> ReadParticles(const std::filesystem::path& path,
                                               const std::string& of, const FileFinder& find);

}  // namespace spindrift::client
