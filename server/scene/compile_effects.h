// Compiles a scene's attributes, emitters, fields and kills.
#pragma once

#include "gpu/model/model.h"
#include "server/storage/asset_store.h"
#include "spindrift/v1/scene.pb.h"

namespace spindrift::server {

// Call it after the objects are compiled. It does nothing to a scene with no effects and no plain
// particles.
absl::Status CompileEffects(const v1::Scene& scene, const AssetStore& assets, Model& model);

}  // namespace spindrift::server
