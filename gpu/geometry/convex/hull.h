// Convex hulls of point sets, computed on the host by Qhull.
#pragma once

#include <optional>
#include <span>

#include "gpu/geometry/shells.h"

namespace spindrift {

// A convex hull, as a mesh whose faces point outwards.
struct Hull {
  IndexedMesh mesh;

  double Volume() const;
  // Returns the centroid of the hull's volume.
  Vec3d Centre() const;
  // Returns the t at which point + t · ray leaves the hull. `point` must be inside.
  double RayExit(const Vec3d& point, const Vec3d& ray) const;
};

// Returns nullopt if the points are coplanar.
std::optional<Hull> HullOf(std::span<const Vec3d> points);

}  // namespace spindrift
