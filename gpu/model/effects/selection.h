#pragma once

#include "gpu/geometry/primitive.h"
#include "gpu/math/affine.h"

namespace spindrift {

// The particles that a field or a rule acts on.
struct Selection {
  enum class Where { kAnywhere, kInside, kOutside };

  // A run of EffectView::listed_objects. An empty one means every object.
  int32_t first = 0;
  int32_t end = 0;
  Where where = Where::kAnywhere;
  Primitive region;
  // In place of that, one of EffectView::solids.
  int32_t solid = -1;
  Affine to_region;
};

}  // namespace spindrift
