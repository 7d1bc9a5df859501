// Converts what a server sends into the types that caches are written from.
#pragma once

#include "client/cache/format.h"
#include "client/rpc/frame.h"
#include "client/rpc/surface.h"
#include "spindrift/v1/scene.pb.h"
#include "spindrift/v1/stage.pb.h"

namespace spindrift::client {

// Returns the given rows of a frame's particles or contacts, in the given order.
absl::StatusOr<PointCloud> CloudOf(const std::vector<v1::Column>& columns,
                                   std::span<const uint32_t> rows);

// Adds the faces of the surfaces whose vertices are particles. The cloud must be sorted by id.
void AddFaces(std::span<const Surface> surfaces, PointCloud& cloud);

// Returns the mesh that is drawn at each of an object's particles. It is empty if there is none.
PointCloud InstanceOf(std::span<const v1::StagePiece> stage, int32_t object);

// Describes one object, or all of them if `object` has no value.
Shot ShotOf(const v1::Scene& scene, std::optional<int32_t> object);

}  // namespace spindrift::client
