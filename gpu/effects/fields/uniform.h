#pragma once

#include "gpu/effects/fields/field_point.h"

namespace spindrift {

// The same acceleration everywhere, along the unit `vector`.
struct UniformField : FieldKind {
  static constexpr std::string_view kKey = "uniform";

  static void Read(const FieldSettings& settings, Field& field) {
    field.vector = settings.Direction("direction");
  }

  template <int W>
  static SD_INLINE Vec3<Wide<float, W>> Evaluate(const Field& field,
                                                 const FieldPoint<W>& /*point*/) {
    return Splat<W>(field.vector);
  }
};

}  // namespace spindrift
