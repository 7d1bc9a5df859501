// Makes caches of surfaces from caches of particles, for `spindrift mesh`.
#pragma once

#include "client/job/convert.h"

namespace spindrift::client {

// Works as Convert does, and also uses the spec's `server` and `surface`. The spec's scene, if it
// has one, gives the colliders that cut the surface.
absl::StatusOr<std::vector<v1::FrameHeader>> MeshCaches(const CacheSource& source,
                                                        const JobSpec& spec, const JobHooks& hooks);

}  // namespace spindrift::client
