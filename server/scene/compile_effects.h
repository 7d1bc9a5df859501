// From a scene's attributes, emitters, fields and kills to the engine's.
#pragma once

#include "gpu/model/model.h"
#include "server/storage/asset_store.h"
#include "spindrift/v1/scene.pb.h"

namespace spindrift::server {

// After the objects. It leaves a scene that has no effects, and no plain particles, as it is.
absl::Status CompileEffects(const v1::Scene& scene, const AssetStore& assets, Model& model);

}  // namespace spindrift::server
