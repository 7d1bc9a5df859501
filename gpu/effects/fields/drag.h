#pragma once

#include "gpu/effects/fields/field_point.h"

namespace spindrift {

// Linear drag towards rest.
struct DragField : FieldKind {
  static constexpr std::string_view kKey = "drag";
  static constexpr bool kIsDrag = true;

  template <int W>
  static SD_INLINE Vec3<Wide<float, W>> Evaluate(const Field& /*field*/,
                                                 const FieldPoint<W>& /*point*/) {
    return Splat<W>(Vec3f{});
  }
};

}  // namespace spindrift
