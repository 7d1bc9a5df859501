// From what a server sends to what caches are written from.
#pragma once

#include "client/cache/format.h"
#include "client/rpc/frame.h"
#include "client/rpc/surface.h"
#include "spindrift/v1/scene.pb.h"
#include "spindrift/v1/stage.pb.h"

namespace spindrift::client {

// Those rows of a frame's particles or contacts, in that order.
absl::StatusOr<Cloud> CloudOf(const std::vector<v1::Column>& columns,
                              std::span<const uint32_t> rows);

// Adds the faces of the surfaces that are made of particles. The cloud is in the order of its ids.
void AddFaces(std::span<const Surface> surfaces, Cloud& cloud);

// What each particle of an object is drawn as. Empty where it has no instance.
Cloud InstanceOf(std::span<const v1::StagePiece> stage, int32_t object);

// Of one object, or of all where that is negative.
Shot ShotOf(const v1::Scene& scene, int32_t object);

}  // namespace spindrift::client
