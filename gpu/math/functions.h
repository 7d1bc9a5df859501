// Elementary functions of floats in W SIMD lanes. They replace libm, and are built from operations
// that round identically on every device. Each is accurate to a few units in the last place (ULP)
// of its result; sine and cosine are accurate to a few ULP of 1.
#pragma once

#include "gpu/math/vec3.h"

namespace spindrift {

template <int W>
struct Functions {
  using Float = Wide<float, W>;
  using Int = Wide<int32_t, W>;

  static SD_INLINE Float Of(float value) { return Splat<W>(value); }
  static SD_INLINE Float Infinity() { return Of(FloatOf(0x7F800000)); }
  // Returns 1 in the lanes that are finite, and 0 in the others.
  static SD_INLINE Float IsFinite(Float x) { return Abs(x) < Infinity() ? Of(1) : Of(0); }

  static SD_INLINE Float Floor(Float x) {
    const Float whole = Convert<float, W>(Convert<int32_t, W>(Clamp(x, Of(-0x1p23F), Of(0x1p23F))));
    return Abs(x) < 0x1p23F ? (whole > x ? whole - 1.0F : whole) : x;
  }

  static SD_INLINE Float Length(const Vec3<Float>& v) { return SqrtF(Dot(v, v)); }

  static SD_INLINE Float Exp(Float x) {
    const Float clamped = Clamp(x, Of(-87), Of(88));
    const Float power_of_two = Floor(Fma(clamped, Of(1.44269504F), Of(0.5F)));
    // Cody-Waite range reduction: the small constant is the rounding error of kLog2.
    const Float reduced =
        Fma(power_of_two, Of(1.90465432e-9F), Fma(power_of_two, Of(-kLog2), clamped));
    const Float series = Horner(reduced, 1.0F, 1.0F, 1.0F / 2, 1.0F / 6, 1.0F / 24, 1.0F / 120,
                                1.0F / 720, 1.0F / 5040);
    const Float result = series * FloatOf((Convert<int32_t, W>(power_of_two) + 127) << 23);
    return x < -87.0F ? Of(0) : x <= 88.0F ? result : x * Infinity();
  }

  static SD_INLINE Float Log(Float x) {
    // Splits x into 2^power_of_two · m, with m between √½ and √2. 0x3F3504F3 is √½ as a float.
    const Int bits = BitsOf(Clamp(x, Of(0x1p-126F), Of(0x1p127F)));
    const Int power_of_two = (bits - 0x3F3504F3) >> 23;
    const Float m = FloatOf(bits - power_of_two * (1 << 23));
    const Float s = (m - 1.0F) / (m + 1.0F);
    const Float series = s * Horner(s * s, 2.0F, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9);
    const Float result = Fma(Convert<float, W>(power_of_two), Of(kLog2), series);
    return x == 0.0F ? -Infinity() : x > 0.0F ? (x < Infinity() ? result : x) : SqrtF(x);
  }

  // The result is NaN where `base` is negative, unless `exponent` is zero.
  static SD_INLINE Float Power(Float base, Float exponent) {
    return exponent == 0.0F ? Of(1) : Exp(exponent * Log(base));
  }

  static SD_INLINE Float Sine(Float radians) {
    const Float half_periods = Floor(Fma(radians, Of(1 / kPi), Of(0.5F)));
    return ReducedSine(radians, half_periods) * AlternatingSign(half_periods);
  }
  static SD_INLINE Float Cosine(Float radians) {
    const Float half_periods = Floor(radians * (1 / kPi));
    return -ReducedSine(radians, half_periods + 0.5F) * AlternatingSign(half_periods);
  }

  // atan2: the polar angle of the point (x, y), from -π to π.
  static SD_INLINE Float Angle(Float y, Float x) {
    const Float longer = Max(Abs(x), Abs(y));
    const Float ratio = longer > 0.0F ? Min(Abs(x), Abs(y)) / longer : longer;
    const Float t = ratio > 0.41421356F ? (ratio - 1.0F) / (ratio + 1.0F) : ratio;
    Float angle = t * Horner(t * t, 1.0F, -1.0F / 3, 1.0F / 5, -1.0F / 7, 1.0F / 9, -1.0F / 11,
                             1.0F / 13, -1.0F / 15);
    angle = ratio > 0.41421356F ? angle + kPi / 4 : angle;
    angle = Abs(y) > Abs(x) ? kPi / 2 - angle : angle;
    angle = x < 0.0F ? kPi - angle : angle;
    return y < 0.0F ? -angle : angle;
  }

 private:
  static constexpr float kLog2 = 0.693147182F;
  static constexpr float kPi = 3.14159274F;

  template <class... Rest>
  static SD_INLINE Float Horner([[maybe_unused]] Float x, float first, Rest... rest) {
    if constexpr (sizeof...(rest) == 0) {
      return Of(first);
    } else {
      return Fma(Horner(x, rest...), x, Of(first));
    }
  }

  // Returns (-1)^n for a whole number n.
  static SD_INLINE Float AlternatingSign(Float n) {
    return 1.0F - 2.0F * (n - 2.0F * Floor(n * 0.5F));
  }

  // Returns sin(radians - half_periods · π). The difference must be within ±π/2. The small constant
  // is the rounding error of kPi.
  static SD_INLINE Float ReducedSine(Float radians, Float half_periods) {
    const Float reduced =
        Fma(half_periods, Of(8.74227766e-8F), Fma(half_periods, Of(-kPi), radians));
    const Float r = Abs(reduced) > 2.0F ? reduced * 0.0F : reduced;
    return r * Horner(r * r, 1.0F, -1.0F / 6, 1.0F / 120, -1.0F / 5040, 1.0F / 362880,
                      -1.0F / 39916800.0F, 1.0F / 6227020800.0F);
  }
};

}  // namespace spindrift
