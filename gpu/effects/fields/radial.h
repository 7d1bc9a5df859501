#pragma once

#include "gpu/effects/fields/field_point.h"

namespace spindrift {

// An acceleration away from the centre.
struct RadialField : FieldKind {
  static constexpr std::string_view kKey = "radial";

  template <int W>
  static SD_INLINE Vec3<Wide<float, W>> Evaluate(const Field& /*field*/,
                                                 const FieldPoint<W>& point) {
    return point.Outward();
  }
};

}  // namespace spindrift
