// Four floats that are added and multiplied together: one SIMD register on the host, and four
// scalars on a GPU. Nothing is fused, so the bits are the same on both.
#pragma once

#include "gpu/math/scalar.h"

namespace spindrift {

// It is aligned only as a float is, and may overlay an array of floats.
struct __attribute__((may_alias)) Four {
#ifdef __CUDACC__
  float parts[4];

  static SD_INLINE Four Of(float a, float b, float c, float d) { return {{a, b, c, d}}; }
  SD_INLINE Four operator+(const Four& b) const {
    return {{parts[0] + b[0], parts[1] + b[1], parts[2] + b[2], parts[3] + b[3]}};
  }
  SD_INLINE Four operator-(const Four& b) const {
    return {{parts[0] - b[0], parts[1] - b[1], parts[2] - b[2], parts[3] - b[3]}};
  }
  SD_INLINE Four operator*(const Four& b) const {
    return {{parts[0] * b[0], parts[1] * b[1], parts[2] * b[2], parts[3] * b[3]}};
  }
  SD_INLINE Four operator/(const Four& b) const {
    return {{parts[0] / b[0], parts[1] / b[1], parts[2] / b[2], parts[3] / b[3]}};
  }
#else
  using Parts __attribute__((vector_size(16), aligned(4), may_alias)) = float;
  Parts parts;

  static SD_INLINE Four Of(float a, float b, float c, float d) { return {Parts{a, b, c, d}}; }
  SD_INLINE Four operator+(const Four& b) const { return {parts + b.parts}; }
  SD_INLINE Four operator-(const Four& b) const { return {parts - b.parts}; }
  SD_INLINE Four operator*(const Four& b) const { return {parts * b.parts}; }
  SD_INLINE Four operator/(const Four& b) const { return {parts / b.parts}; }
#endif

  static SD_INLINE Four All(float value) { return Of(value, value, value, value); }
  SD_INLINE float operator[](int i) const { return parts[i]; }
  SD_INLINE Four operator*(float s) const { return *this * All(s); }
};

SD_INLINE Four Mix(const Four& a, const Four& b, const Four& fraction) {
  return a + (b - a) * fraction;
}

SD_INLINE Four Max(const Four& a, const Four& b) {
#ifdef __CUDACC__
  return Four::Of(Max(a[0], b[0]), Max(a[1], b[1]), Max(a[2], b[2]), Max(a[3], b[3]));
#else
  return {a.parts > b.parts ? a.parts : b.parts};
#endif
}

// Transposes the matrix whose rows are the four arguments.
SD_INLINE void Transpose(Four& a, Four& b, Four& c, Four& d) {
#ifdef __CUDACC__
  const Four rows[4] = {a, b, c, d};
  const auto column = [&](int n) {
    return Four::Of(rows[0][n], rows[1][n], rows[2][n], rows[3][n]);
  };
  a = column(0);
  b = column(1);
  c = column(2);
  d = column(3);
#else
  const auto low_ab = __builtin_shufflevector(a.parts, b.parts, 0, 4, 1, 5);
  const auto low_cd = __builtin_shufflevector(c.parts, d.parts, 0, 4, 1, 5);
  const auto high_ab = __builtin_shufflevector(a.parts, b.parts, 2, 6, 3, 7);
  const auto high_cd = __builtin_shufflevector(c.parts, d.parts, 2, 6, 3, 7);
  a.parts = __builtin_shufflevector(low_ab, low_cd, 0, 1, 4, 5);
  b.parts = __builtin_shufflevector(low_ab, low_cd, 2, 3, 6, 7);
  c.parts = __builtin_shufflevector(high_ab, high_cd, 0, 1, 4, 5);
  d.parts = __builtin_shufflevector(high_ab, high_cd, 2, 3, 6, 7);
#endif
}

}  // namespace spindrift
