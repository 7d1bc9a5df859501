#pragma once

#include "gpu/geometry/primitive.h"
#include "gpu/math/affine.h"

namespace spindrift {

// The particles that a field or a rule acts on.
struct Selection {
  enum class Where { kAnywhere, kInside, kOutside };
  static constexpr int32_t kNoMesh = -1;

  // A range of EffectView::listed_objects. An empty range means every object.
  int32_t first = 0;
  int32_t end = 0;
  Where where = Where::kAnywhere;
  Primitive region;
  // An index into EffectView::region_meshes. With kNoMesh, the region is the primitive above.
  int32_t region_mesh = kNoMesh;
  Affine to_region;
};

}  // namespace spindrift
