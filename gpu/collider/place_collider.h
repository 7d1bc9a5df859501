#pragma once

#include "gpu/collider/placed_collider.h"
#include "gpu/model/collider.h"

namespace spindrift {

// Poses a collider over an interval of time. The caller must fill in the views of a mesh's arrays,
// because those belong to a device.
PlacedCollider PlaceCollider(const Collider& collider, double from, double to);

}  // namespace spindrift
