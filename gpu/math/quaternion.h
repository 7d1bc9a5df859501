// Turns, as unit quaternions of numbers or of SIMD lanes.
#pragma once

#include "gpu/math/affine.h"
#include "gpu/math/functions.h"

namespace spindrift {

template <class T>
struct Quaternion {
  T x, y, z, w;

  // This turn, made after `first`.
  SD_INLINE Quaternion After(const Quaternion& first) const {
    return {w * first.x + x * first.w + y * first.z - z * first.y,
            w * first.y + y * first.w + z * first.x - x * first.z,
            w * first.z + z * first.w + x * first.y - y * first.x,
            w * first.w - x * first.x - y * first.y - z * first.z};
  }
  SD_INLINE T operator[](int i) const { return i == 0 ? x : i == 1 ? y : i == 2 ? z : w; }
};

// Of a quaternion of any length but zero.
template <class T>
SD_INLINE Affine AxesOf(const Quaternion<T>& turn) {
  const Quaternion<double> q = {turn.x, turn.y, turn.z, turn.w};
  const double s = 2 / (q.x * q.x + q.y * q.y + q.z * q.z + q.w * q.w);
  return {
      Axis(0) + Vec3d{-q.y * q.y - q.z * q.z, q.x * q.y + q.z * q.w, q.x * q.z - q.y * q.w} * s,
      Axis(1) + Vec3d{q.x * q.y - q.z * q.w, -q.x * q.x - q.z * q.z, q.y * q.z + q.x * q.w} * s,
      Axis(2) + Vec3d{q.x * q.z + q.y * q.w, q.y * q.z - q.x * q.w, -q.x * q.x - q.y * q.y} * s};
}

// About the vector's direction, by its length.
template <int W>
SD_INLINE Quaternion<Wide<float, W>> TurnAbout(const Vec3<Wide<float, W>>& degrees) {
  using F = Functions<W>;
  const Wide<float, W> length = F::Length(degrees);
  const Wide<float, W> half = length * 0.00872664626F;
  const Vec3<Wide<float, W>> axis = degrees * (length > 0.0F ? F::Sine(half) / length : length);
  return {axis.x, axis.y, axis.z, length > 0.0F ? F::Cosine(half) : F::Of(1)};
}

// About x, then y, then z.
template <int W>
SD_INLINE Quaternion<Wide<float, W>> TurnByAngles(const Vec3<Wide<float, W>>& degrees) {
  const Wide<float, W> none = {};
  return TurnAbout<W>({none, none, degrees.z})
      .After(TurnAbout<W>({none, degrees.y, none}).After(TurnAbout<W>({degrees.x, none, none})));
}

}  // namespace spindrift
