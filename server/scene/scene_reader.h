// Reads scene and mesh files for a client that cannot, such as a browser.
//
// It runs `spindrift read-scene`. A second parser would round or triangulate differently, and the
// same files would then give other frames in the viewer than on the farm. A file that crashes a
// parser ends only that process.
#pragma once

#include "server/storage/asset_store.h"
#include "spindrift/v1/service.pb.h"

namespace spindrift::server {

// Adds the scene's meshes to the assets.
absl::StatusOr<v1::Scene> ReadScene(const std::string& owner, const v1::ReadSceneRequest& request,
                                    AssetStore& assets, int64_t memory_bytes);

}  // namespace spindrift::server
