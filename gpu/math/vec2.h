// Vectors in the plane z = 0, of scalars or of SIMD lanes.
#pragma once

#include "gpu/math/vec3.h"

namespace spindrift {

template <class T>
struct Vec2 {
  T x, y;

  SD_INLINE Vec2 operator-() const { return {-x, -y}; }
  SD_INLINE Vec2 operator+(const Vec2& b) const { return {x + b.x, y + b.y}; }
  SD_INLINE Vec2 operator-(const Vec2& b) const { return {x - b.x, y - b.y}; }
  SD_INLINE Vec2 operator*(T s) const { return {x * s, y * s}; }
  // This vector rotated clockwise by 90 degrees.
  SD_INLINE Vec2 Right() const { return {y, -x}; }
  SD_INLINE Vec3<T> InSpace() const { return {x, y, T{}}; }
};

template <class Mask, class T>
SD_INLINE Vec2<T> Select(Mask is_first, const Vec2<T>& a, const Vec2<T>& b) {
  return {is_first ? a.x : b.x, is_first ? a.y : b.y};
}

template <class T>
SD_INLINE Vec2<T> Fma(const Vec2<T>& v, T s, const Vec2<T>& sum) {
  return {Fma(v.x, s, sum.x), Fma(v.y, s, sum.y)};
}

template <class T>
SD_INLINE T Dot(const Vec2<T>& a, const Vec2<T>& b) {
  return Fma(a.y, b.y, a.x * b.x);
}

}  // namespace spindrift
