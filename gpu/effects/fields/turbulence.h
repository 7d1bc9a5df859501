#pragma once

#include "gpu/effects/fields/field_point.h"

namespace spindrift {

// Curl noise: the curl of three noise functions, which is free of divergence. Each function drifts
// along its own axis, which changes the pattern without carrying it anywhere.
struct TurbulenceField : FieldKind {
  static constexpr std::string_view kKey = "turbulence";
  // The number of eddies per metre, and how many times per second they are renewed.
  enum Parameter { kFrequency, kRate };

  static void Read(const FieldSettings& settings, Field& field) {
    field.parameters[kFrequency] = static_cast<float>(1 / settings.Number("size"));
    field.parameters[kRate] = static_cast<float>(settings.Number("rate"));
  }

  template <int W>
  static SD_INLINE Vec3<Wide<float, W>> Evaluate(const Field& field, const FieldPoint<W>& point) {
    using F = Functions<W>;
    using Vector = Vec3<Wide<float, W>>;
    // This brings the root mean square of the result to 1.
    constexpr float kScale = 0.817F;
    // Each noise function is offset by this much from the last, so that their lattices differ.
    constexpr float kAxisOffset = 0.37F;
    const Vector scaled = point.offset * F::Of(field.parameters[kFrequency]);
    const float drift = field.parameters[kRate] * point.view.machine.time;
    Vector slopes[3];
    for (uint32_t axis = 0; axis < 3; ++axis) {
      const float apart = kAxisOffset * static_cast<float>(axis);
      const Vec3f shift = {apart + (axis == 0 ? drift : 0), apart + (axis == 1 ? drift : 0),
                           apart + (axis == 2 ? drift : 0)};
      slopes[axis] = Noise<W>(scaled + Splat<W>(shift), HashCombine(field.seed, axis)).slope;
    }
    return Vector{slopes[2].y - slopes[1].z, slopes[0].z - slopes[2].x, slopes[1].x - slopes[0].y} *
           F::Of(kScale);
  }
};

}  // namespace spindrift
