#pragma once

#include "gpu/effects/fields/field_point.h"

namespace spindrift {

// Linear drag towards the velocity of the air, which is `vector`, in m/s.
struct AirField : FieldKind {
  static constexpr std::string_view kKey = "air";
  static constexpr bool kIsDrag = true;

  static void Read(const FieldSettings& settings, Field& field) {
    field.vector = Cast<float>(settings.Vector("velocity"));
  }

  template <int W>
  static SD_INLINE Vec3<Wide<float, W>> Evaluate(const Field& field,
                                                 const FieldPoint<W>& /*point*/) {
    return Splat<W>(field.vector);
  }
};

}  // namespace spindrift
