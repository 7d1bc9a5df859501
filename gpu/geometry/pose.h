#pragma once

#include "gpu/geometry/primitive.h"
#include "gpu/math/affine.h"

namespace spindrift {

// The transform between a shape's own space and the world at one instant.
struct Pose {
  Affine to_world, to_local;
  // The smallest factor by which `to_world` scales any length.
  double min_scale = 1;

  // Transforms the surface's tangent plane, which is exact under any affine map.
  SD_INLINE Surface ToWorld(const Surface& local) const {
    const Vec3d normal = to_local.Transposed(local.normal);
    const double inverse_length = 1 / Length(normal);
    return {local.distance * inverse_length, normal * inverse_length};
  }
};

}  // namespace spindrift
