#pragma once

#include "gpu/model/rigid/skeleton.h"
#include "server/scene/load_asset.h"

namespace spindrift::server {

// Returns a checked skeleton that has no parts yet. `path` locates the ragdoll in the scene.
absl::StatusOr<Skeleton> LoadSkeleton(const v1::Ragdoll& ragdoll, const AssetStore& assets,
                                      const wire::ScenePath& path);

// Returns the bone's index. `path` is where the name is used.
absl::StatusOr<int32_t> FindBone(const Skeleton& skeleton, const std::string& name,
                                 const wire::ScenePath& path);

}  // namespace spindrift::server
