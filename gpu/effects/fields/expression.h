#pragma once

#include "gpu/effects/fields/field_point.h"

namespace spindrift {

// The acceleration that the scene's expression gives.
struct ExpressionField : FieldKind {
  static constexpr std::string_view kKey = "expression";

  template <int W>
  static SD_INLINE Vec3<Wide<float, W>> Evaluate(const Field& field, const FieldPoint<W>& point) {
    return point.view.machine.Run(field.program, point.at, point.motion);
  }
};

}  // namespace spindrift
