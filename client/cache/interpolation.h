#pragma once

#include "client/cache/point_cloud.h"

namespace spindrift::client {

// Returns the points at `fraction` of the way from one frame to the next, which is `seconds` later.
// Both frames are sorted by id. Without ids, points are matched by row if the two counts agree.
//
// The result has the points and faces of the nearer frame. A point that is in both frames follows
// the cubic Hermite curve through its two positions and velocities. Any other point moves in a
// straight line.
PointCloud InterpolateFrames(const PointCloud& before, const PointCloud& after, double fraction,
                             double seconds);

}  // namespace spindrift::client
