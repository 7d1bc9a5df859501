// Rotations, represented as unit quaternions of scalars or of SIMD lanes.
#pragma once

#include "gpu/math/affine.h"
#include "gpu/math/functions.h"

namespace spindrift {

template <class T>
struct Quaternion {
  T x, y, z, w;

  // The composition that applies `first` and then this rotation.
  SD_INLINE Quaternion After(const Quaternion& first) const {
    return {w * first.x + x * first.w + y * first.z - z * first.y,
            w * first.y + y * first.w + z * first.x - x * first.z,
            w * first.z + z * first.w + x * first.y - y * first.x,
            w * first.w - x * first.x - y * first.y - z * first.z};
  }
  SD_INLINE Quaternion Inverse() const { return {-x, -y, -z, w}; }
  SD_INLINE Vec3<T> operator()(const Vec3<T>& v) const {
    const Vec3<T> axis = {x, y, z};
    const Vec3<T> twice = Cross(axis, v + v);
    return v + twice * w + Cross(axis, twice);
  }
  SD_INLINE T operator[](int i) const { return i == 0 ? x : i == 1 ? y : i == 2 ? z : w; }
};

// The rotation matrix of a quaternion, which may have any length except zero.
template <class T>
SD_INLINE Affine AxesOf(const Quaternion<T>& rotation) {
  const Quaternion<double> q = {rotation.x, rotation.y, rotation.z, rotation.w};
  const double s = 2 / (q.x * q.x + q.y * q.y + q.z * q.z + q.w * q.w);
  return {
      Axis(0) + Vec3d{-q.y * q.y - q.z * q.z, q.x * q.y + q.z * q.w, q.x * q.z - q.y * q.w} * s,
      Axis(1) + Vec3d{q.x * q.y - q.z * q.w, -q.x * q.x - q.z * q.z, q.y * q.z + q.x * q.w} * s,
      Axis(2) + Vec3d{q.x * q.z + q.y * q.w, q.y * q.z - q.x * q.w, -q.x * q.x - q.y * q.y} * s};
}

// Converts a rotation vector: its direction is the axis, and its length is the angle in degrees.
template <int W>
SD_INLINE Quaternion<Wide<float, W>> RotationAbout(const Vec3<Wide<float, W>>& degrees) {
  using F = Functions<W>;
  const Wide<float, W> length = F::Length(degrees);
  const Wide<float, W> half = length * 0.00872664626F;
  const Vec3<Wide<float, W>> axis = degrees * (length > 0.0F ? F::Sine(half) / length : length);
  return {axis.x, axis.y, axis.z, length > 0.0F ? F::Cosine(half) : F::Of(1)};
}

SD_INLINE Quaternion<float> Normalised(const Quaternion<float>& q) {
  const float inverse = 1 / SqrtF(q.x * q.x + q.y * q.y + q.z * q.z + q.w * q.w);
  return {q.x * inverse, q.y * inverse, q.z * inverse, q.w * inverse};
}

// Like RotationAbout, but in radians. Small angles take a fast path through a Taylor series.
SD_INLINE Quaternion<float> RotationBy(const Vec3f& radians) {
  const float square = Dot(radians, radians);
  if (square > 0.1F) return RotationAbout<1>(radians * 57.2957795F);
  const Vec3f axis = radians * (0.5F - square * (1.0F / 48 - square * (1.0F / 3840)));
  return {axis.x, axis.y, axis.z, 1 - square * (0.125F - square * (1.0F / 384))};
}

// The inverse of RotationBy: the rotation vector of `q` in radians, along the shorter arc.
SD_INLINE Vec3f RadiansOf(const Quaternion<float>& q) {
  const Vec3f axis = Vec3f{q.x, q.y, q.z} * (q.w < 0 ? -1.0F : 1.0F);
  const float sine = SqrtF(Dot(axis, axis));
  return sine > 0 ? axis * (2 * Functions<1>::Angle(sine, Abs(q.w)) / sine) : Vec3f{};
}

// Extracts the rotation from a transform that rotates, and that may also scale along its own axes.
// It starts from the quaternion's largest component, for precision (Shepperd's method).
SD_INLINE Quaternion<float> RotationOf(const Affine& map) {
  const Vec3d x = DirectionOr(map.x, Axis(0));
  const Vec3d z = DirectionOr(Cross(x, map.y), Axis(2));
  const Vec3d y = Cross(z, x);
  const Vec3d skew = {y.z - z.y, z.x - x.z, x.y - y.x};
  const double max_diagonal = Largest({x.x, y.y, z.z});
  const double trace = x.x + y.y + z.z;
  const double pivot = 1 + 2 * max_diagonal - trace;
  const Quaternion<double> q =
      trace >= max_diagonal ? Quaternion<double>{skew.x, skew.y, skew.z, 1 + trace}
      : x.x == max_diagonal ? Quaternion<double>{pivot, x.y + y.x, z.x + x.z, skew.x}
      : y.y == max_diagonal ? Quaternion<double>{x.y + y.x, pivot, y.z + z.y, skew.y}
                            : Quaternion<double>{z.x + x.z, y.z + z.y, pivot, skew.z};
  return Normalised({static_cast<float>(q.x), static_cast<float>(q.y), static_cast<float>(q.z),
                     static_cast<float>(q.w)});
}

// Converts Euler angles: a rotation about x, then about y, then about z.
template <int W>
SD_INLINE Quaternion<Wide<float, W>> RotationByAngles(const Vec3<Wide<float, W>>& degrees) {
  const Wide<float, W> zero = {};
  return RotationAbout<W>({zero, zero, degrees.z})
      .After(RotationAbout<W>({zero, degrees.y, zero})
                 .After(RotationAbout<W>({degrees.x, zero, zero})));
}

}  // namespace spindrift
