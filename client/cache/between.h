#pragma once

#include "client/cache/cloud.h"

namespace spindrift::client {

// The points at `share` of the way from one frame to the next, which is `seconds` later. Both are
// in the order of their ids; without ids, points go by their places where the counts agree.
//
// It has the points and faces of the nearer frame. One that is in both follows the cubic through
// its two positions and velocities, and one that is not flies straight on.
Cloud Between(const Cloud& before, const Cloud& after, double share, double seconds);

}  // namespace spindrift::client
