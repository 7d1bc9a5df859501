#pragma once

#include "gpu/whitewater/whitewater_source.h"
#include "proto/scene/scene_error.h"
#include "server/scene/find_object.h"

namespace spindrift::server {

// All but its seed.
absl::StatusOr<WhitewaterSource> CompileWhitewater(const v1::Scene& scene,
                                                   const v1::Whitewater& source,
                                                   const wire::ScenePath& path);

}  // namespace spindrift::server
