// Elementary functions of floats in W lanes, built from operations that round the same everywhere.
// Each is good to a few units in the last place of its result, or for sines, of 1.
#pragma once

#include "gpu/math/vec3.h"

namespace spindrift {

template <int W>
struct Functions {
  using Float = Wide<float, W>;
  using Int = Wide<int32_t, W>;

  static SD_INLINE Float Of(float value) { return Splat<W>(value); }
  static SD_INLINE Float Infinity() { return Of(FloatOf(0x7F800000)); }
  // 1 or 0.
  static SD_INLINE Float IsFinite(Float x) { return Abs(x) < Infinity() ? Of(1) : Of(0); }

  static SD_INLINE Float Floor(Float x) {
    const Float whole = Convert<float, W>(Convert<int32_t, W>(Clamp(x, Of(-0x1p23F), Of(0x1p23F))));
    return Abs(x) < 0x1p23F ? (whole > x ? whole - 1.0F : whole) : x;
  }

  static SD_INLINE Float Length(const Vec3<Float>& v) { return Root(Dot(v, v)); }

  static SD_INLINE Float Exp(Float x) {
    const Float held = Clamp(x, Of(-87), Of(88));
    const Float doublings = Floor(Fma(held, Of(1.44269504F), Of(0.5F)));
    const Float rest = Fma(doublings, Of(1.90465432e-9F), Fma(doublings, Of(-kLog2), held));
    const Float series = Horner(rest, 1.0F, 1.0F, 1.0F / 2, 1.0F / 6, 1.0F / 24, 1.0F / 120,
                                1.0F / 720, 1.0F / 5040);
    const Float result = series * FloatOf((Convert<int32_t, W>(doublings) + 127) << 23);
    return x < -87.0F ? Of(0) : x <= 88.0F ? result : x * Infinity();
  }

  static SD_INLINE Float Log(Float x) {
    // x = 2^doublings · m, with m between √½ and √2.
    const Int bits = BitsOf(Clamp(x, Of(0x1p-126F), Of(0x1p127F)));
    const Int doublings = (bits - 0x3F3504F3) >> 23;
    const Float m = FloatOf(bits - doublings * (1 << 23));
    const Float s = (m - 1.0F) / (m + 1.0F);
    const Float series = s * Horner(s * s, 2.0F, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9);
    const Float result = Fma(Convert<float, W>(doublings), Of(kLog2), series);
    return x == 0.0F ? -Infinity() : x > 0.0F ? (x < Infinity() ? result : x) : Root(x);
  }

  // Not a number where `base` is negative.
  static SD_INLINE Float Power(Float base, Float exponent) {
    return exponent == 0.0F ? Of(1) : Exp(exponent * Log(base));
  }

  static SD_INLINE Float Sine(Float radians) {
    const Float halves = Floor(Fma(radians, Of(1 / kPi), Of(0.5F)));
    return SineAbout(radians, halves) * Alternate(halves);
  }
  static SD_INLINE Float Cosine(Float radians) {
    const Float halves = Floor(radians * (1 / kPi));
    return -SineAbout(radians, halves + 0.5F) * Alternate(halves);
  }

  // Of the point (x, y), from -π to π.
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

  // (-1)^n
  static SD_INLINE Float Alternate(Float n) { return 1.0F - 2.0F * (n - 2.0F * Floor(n * 0.5F)); }

  // sin(radians - halves · π), for an angle within a quarter turn of that.
  static SD_INLINE Float SineAbout(Float radians, Float halves) {
    const Float rest = Fma(halves, Of(8.74227766e-8F), Fma(halves, Of(-kPi), radians));
    const Float r = Abs(rest) > 2.0F ? rest * 0.0F : rest;
    return r * Horner(r * r, 1.0F, -1.0F / 6, 1.0F / 120, -1.0F / 5040, 1.0F / 362880,
                      -1.0F / 39916800.0F, 1.0F / 6227020800.0F);
  }
};

}  // namespace spindrift
