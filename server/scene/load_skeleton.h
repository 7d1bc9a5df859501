#pragma once

#include "gpu/rigid/skeleton.h"
#include "server/scene/load_asset.h"

namespace spindrift::server {

// Checked, and without its parts. `path` is the ragdoll's place.
absl::StatusOr<Skeleton> LoadSkeleton(const v1::Ragdoll& ragdoll, const AssetStore& assets,
                                      const wire::ScenePath& path);

// Its number. `path` is where the name is used.
absl::StatusOr<int32_t> FindBone(const Skeleton& skeleton, const std::string& name,
                                 const wire::ScenePath& path);

}  // namespace spindrift::server
