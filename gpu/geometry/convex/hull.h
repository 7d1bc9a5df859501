#pragma once

#include <optional>
#include <span>

#include "gpu/geometry/shells.h"

namespace spindrift {

// The faces of a convex solid, facing outwards.
struct Hull {
  IndexedMesh mesh;

  double Volume() const;
  // Of its volume.
  Vec3d Centre() const;
  // How many times `ray` it is from a point inside to the surface.
  double Exit(const Vec3d& point, const Vec3d& ray) const;
};

// Nothing where the points lie in one plane.
std::optional<Hull> HullOf(std::span<const Vec3d> points);

}  // namespace spindrift
