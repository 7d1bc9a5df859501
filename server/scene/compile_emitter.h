#pragma once

#include "gpu/model/effects/emitter.h"
#include "proto/scene/scene_error.h"
#include "server/storage/asset_store.h"
#include "spindrift/v1/scene.pb.h"

namespace spindrift::server {

// The caller sets the emitter's object and seed.
absl::StatusOr<Emitter> CompileEmitter(const v1::Scene& scene, const v1::Emitter& emitter,
                                       const AssetStore& assets, const wire::ScenePath& path);

}  // namespace spindrift::server
