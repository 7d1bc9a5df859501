#pragma once

#include "gpu/effects/fields/field_point.h"

namespace spindrift {

// An acceleration round the axis that the unit `vector` points along.
struct VortexField : FieldKind {
  static constexpr std::string_view kKey = "vortex";

  static void Read(const FieldSettings& settings, Field& field) {
    field.vector = settings.Direction("axis");
  }

  template <int W>
  static SD_INLINE Vec3<Wide<float, W>> Evaluate(const Field& field, const FieldPoint<W>& point) {
    const auto r = point.Outward();
    const auto v = Splat<W>(field.vector);
    return {r.y * v.z - r.z * v.y, r.z * v.x - r.x * v.z, r.x * v.y - r.y * v.x};
  }
};

}  // namespace spindrift
