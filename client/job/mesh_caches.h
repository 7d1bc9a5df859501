// From caches of particles to caches of their surface: what `spindrift mesh` does.
#pragma once

#include "client/job/convert.h"

namespace spindrift::client {

// As Convert, and it also uses the spec's `server` and `surface`.
absl::StatusOr<std::vector<v1::FrameHeader>> MeshCaches(const CacheSource& source,
                                                        const JobSpec& spec, const JobHooks& hooks);

}  // namespace spindrift::client
