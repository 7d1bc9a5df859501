#pragma once

#include "gpu/geometry/primitive.h"
#include "gpu/math/affine.h"

namespace spindrift {

// Where a shape is at one moment.
struct Pose {
  Affine to_world, to_local;
  // No length grows by less than this on its way to the world.
  double min_scale = 1;

  // Maps the tangent plane, which is exact under any affine map.
  SD_INLINE Surface ToWorld(const Surface& local) const {
    const Vec3d normal = to_local.Transposed(local.normal);
    const double inverse_length = 1 / Length(normal);
    return {local.distance * inverse_length, normal * inverse_length};
  }
};

}  // namespace spindrift
