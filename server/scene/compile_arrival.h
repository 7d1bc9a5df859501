#pragma once

#include "gpu/model/model.h"
#include "server/scene/load_asset.h"

namespace spindrift::server {

// The particles that an edit adds to one of the model's objects. There may be none.
absl::StatusOr<Arrival> CompileArrival(const v1::ParticleList& source, int32_t object,
                                       const Model& model, const AssetStore& assets,
                                       const wire::ScenePath& path);

}  // namespace spindrift::server
