#pragma once

#include "gpu/collider/placed_collider.h"
#include "gpu/model/collider.h"

namespace spindrift {

// Poses a collider over an interval of time. The caller fills in the mesh's arrays, which belong to
// a device.
PlacedCollider PlaceCollider(const Collider& collider, double from, double to);

}  // namespace spindrift
