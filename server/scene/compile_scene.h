#pragma once

#include <memory>

#include "gpu/model/model.h"
#include "server/storage/asset_store.h"
#include "spindrift/v1/scene.pb.h"

namespace spindrift::server {

// Checks a scene and turns it into the engine's model. Errors carry their place in the scene.
absl::StatusOr<std::shared_ptr<const Model>> CompileScene(const v1::Scene& scene,
                                                          const AssetStore& assets);

}  // namespace spindrift::server
