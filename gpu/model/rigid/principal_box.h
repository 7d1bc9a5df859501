#pragma once

#include "gpu/model/rigid/body_shape.h"

namespace spindrift {

// The box round a body's shape along its principal axes of inertia.
struct PrincipalBox {
  // In metres, from the largest to the smallest.
  double length, width, depth;
  // The direction of `length`, in the body's local axes.
  Vec3d axis;
};

PrincipalBox PrincipalBoxOf(const BodyShapeLibrary& library, const BodyShape& shape);

}  // namespace spindrift
