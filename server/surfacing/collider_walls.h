// Turns the colliders that cut a surface into triangles in world space.
#pragma once

#include "gpu/surfacing/surfacer.h"
#include "server/scene/take.h"

namespace spindrift::server {

// Sets the job's walls to the parts of the colliders that are near its particles at `frame`. Each
// of `colliders` is a name or an index.
absl::Status AddColliderWalls(const Take& take, int32_t frame,
                              const google::protobuf::RepeatedPtrField<std::string>& colliders,
                              SurfacingJob& job);

}  // namespace spindrift::server
