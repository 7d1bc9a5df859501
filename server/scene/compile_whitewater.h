#pragma once

#include "gpu/model/effects/whitewater_source.h"
#include "proto/scene/scene_error.h"
#include "server/scene/scene_index.h"

namespace spindrift::server {

// The caller sets the seed.
absl::StatusOr<WhitewaterSource> CompileWhitewater(const SceneIndex& index,
                                                   const v1::Whitewater& source,
                                                   const wire::ScenePath& path);

}  // namespace spindrift::server
