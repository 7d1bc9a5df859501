// Three-component vectors of scalars or of SIMD lanes.
#pragma once

#include "gpu/math/simd.h"

namespace spindrift {

template <class T>
struct Vec3 {
  T x, y, z;

  SD_INLINE T operator[](int axis) const { return axis == 0 ? x : axis == 1 ? y : z; }
  SD_INLINE Vec3 operator-() const { return {-x, -y, -z}; }
  SD_INLINE Vec3 operator+(const Vec3& b) const { return {x + b.x, y + b.y, z + b.z}; }
  SD_INLINE Vec3 operator-(const Vec3& b) const { return {x - b.x, y - b.y, z - b.z}; }
  SD_INLINE Vec3 operator*(T s) const { return {x * s, y * s, z * s}; }
  SD_INLINE Vec3 operator/(T s) const { return {x / s, y / s, z / s}; }
  SD_INLINE void operator+=(const Vec3& b) { *this = *this + b; }
  SD_INLINE bool operator==(const Vec3& b) const { return x == b.x && y == b.y && z == b.z; }
};
using Vec3f = Vec3<float>;
using Vec3d = Vec3<double>;

template <class To, class From>
SD_INLINE Vec3<To> Cast(const Vec3<From>& v) {
  return {static_cast<To>(v.x), static_cast<To>(v.y), static_cast<To>(v.z)};
}

template <int W>
SD_INLINE Vec3<Wide<float, W>> Splat(const Vec3f& v) {
  return {Splat<W>(v.x), Splat<W>(v.y), Splat<W>(v.z)};
}

// Chooses `a` in the lanes where the mask is set, and `b` in the others.
template <class Mask, class T>
SD_INLINE Vec3<T> Select(Mask is_first, const Vec3<T>& a, const Vec3<T>& b) {
  return {is_first ? a.x : b.x, is_first ? a.y : b.y, is_first ? a.z : b.z};
}

// Returns v · s + sum, with fused multiply-adds.
template <class T>
SD_INLINE Vec3<T> Fma(const Vec3<T>& v, T s, const Vec3<T>& sum) {
  return {Fma(v.x, s, sum.x), Fma(v.y, s, sum.y), Fma(v.z, s, sum.z)};
}

template <class T>
SD_INLINE T Dot(const Vec3<T>& a, const Vec3<T>& b) {
  return Fma(a.z, b.z, Fma(a.y, b.y, a.x * b.x));
}

template <class T>
SD_INLINE Vec3<T> Cross(const Vec3<T>& a, const Vec3<T>& b) {
  return {Fma(a.y, b.z, -(a.z * b.y)), Fma(a.z, b.x, -(a.x * b.z)), Fma(a.x, b.y, -(a.y * b.x))};
}

// Geometry is in double precision and unfused: it also runs in host code, which is compiled for
// processors that have no FMA instruction.
SD_INLINE double Dot(const Vec3d& a, const Vec3d& b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
SD_INLINE double Length(const Vec3d& v) { return Sqrt(Dot(v, v)); }
SD_INLINE Vec3d Cross(const Vec3d& a, const Vec3d& b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
SD_INLINE Vec3d Times(const Vec3d& a, const Vec3d& b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
SD_INLINE Vec3d Min(const Vec3d& a, const Vec3d& b) {
  return {Min(a.x, b.x), Min(a.y, b.y), Min(a.z, b.z)};
}
SD_INLINE Vec3d Max(const Vec3d& a, const Vec3d& b) {
  return {Max(a.x, b.x), Max(a.y, b.y), Max(a.z, b.z)};
}
// Linear interpolation. It returns exactly `a` when `fraction` is 0, and in any component in which
// `a` and `b` are equal.
SD_INLINE Vec3d Mix(const Vec3d& a, const Vec3d& b, double fraction) {
  return a + (b - a) * fraction;
}
SD_INLINE Vec3d Abs(const Vec3d& v) { return {Abs(v.x), Abs(v.y), Abs(v.z)}; }
SD_INLINE double Smallest(const Vec3d& v) { return Min(v.x, Min(v.y, v.z)); }
SD_INLINE double Largest(const Vec3d& v) { return Max(v.x, Max(v.y, v.z)); }
SD_INLINE Vec3d Axis(int axis) {
  return {axis == 0 ? 1.0 : 0.0, axis == 1 ? 1.0 : 0.0, axis == 2 ? 1.0 : 0.0};
}

// Point i of a low-discrepancy sequence that fills the unit cube evenly, starting at its centre. It
// is an additive recurrence: the fractional parts of multiples of three irrational numbers.
SD_INLINE Vec3d LowDiscrepancyPoint(int i) {
  const Vec3d multiple = Vec3d{0.8191725134, 0.6710436067, 0.5497004779} * i + Vec3d{0.5, 0.5, 0.5};
  return multiple - Cast<double>(Cast<int64_t>(multiple));
}

// The unit vector along `v`, or `fallback` where `v` has no direction.
SD_INLINE Vec3d DirectionOr(const Vec3d& v, const Vec3d& fallback) {
  const double length = Length(v);
  return length > 0 ? v / length : fallback;
}

}  // namespace spindrift
