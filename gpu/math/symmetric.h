// Symmetric 3 × 3 matrices, of numbers or of SIMD lanes.
#pragma once

#include "gpu/math/vec3.h"

namespace spindrift {

template <class T>
struct Symmetric {
  // `diagonal` holds xx, yy and zz. `off` holds the off-diagonal elements yz, zx and xy.
  Vec3<T> diagonal, off;

  // The outer product v · vᵀ.
  static SD_INLINE Symmetric Outer(const Vec3<T>& v) {
    return {{v.x * v.x, v.y * v.y, v.z * v.z}, {v.y * v.z, v.z * v.x, v.x * v.y}};
  }

  SD_INLINE Vec3<T> operator*(const Vec3<T>& v) const {
    return {Dot(Vec3<T>{diagonal.x, off.z, off.y}, v), Dot(Vec3<T>{off.z, diagonal.y, off.x}, v),
            Dot(Vec3<T>{off.y, off.x, diagonal.z}, v)};
  }
  SD_INLINE Symmetric operator*(T s) const { return {diagonal * s, off * s}; }
  SD_INLINE Symmetric operator+(const Symmetric& b) const {
    return {diagonal + b.diagonal, off + b.off};
  }

  // Returns M · this · Mᵀ, where M has the columns x, y and z.
  SD_INLINE Symmetric Transformed(const Vec3<T>& x, const Vec3<T>& y, const Vec3<T>& z) const {
    const Vec3<T> first = {x.x, y.x, z.x}, second = {x.y, y.y, z.y}, third = {x.z, y.z, z.z};
    const Vec3<T> a = *this * first, b = *this * second, c = *this * third;
    return {{Dot(a, first), Dot(b, second), Dot(c, third)},
            {Dot(b, third), Dot(c, first), Dot(a, second)}};
  }

  // Returns the zero matrix unless the determinant is positive.
  SD_INLINE Symmetric Inverse() const {
    const Vec3<T>& d = diagonal;
    const Symmetric adjugate = {
        {d.y * d.z - off.x * off.x, d.z * d.x - off.y * off.y, d.x * d.y - off.z * off.z},
        {off.y * off.z - d.x * off.x, off.z * off.x - d.y * off.y, off.x * off.y - d.z * off.z}};
    const T determinant =
        d.x * adjugate.diagonal.x + off.z * adjugate.off.z + off.y * adjugate.off.y;
    return adjugate * (determinant > 0 ? 1 / determinant : T{});
  }
};

template <class To, class From>
SD_INLINE Symmetric<To> Cast(const Symmetric<From>& m) {
  return {Cast<To>(m.diagonal), Cast<To>(m.off)};
}

}  // namespace spindrift
