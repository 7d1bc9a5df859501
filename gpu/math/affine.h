// Affine transforms of 3D space in double precision: a linear part, then a translation.
#pragma once

#include "gpu/math/vec3.h"

namespace spindrift {

struct Affine {
  // The columns of the linear part.
  Vec3d x{1, 0, 0}, y{0, 1, 0}, z{0, 0, 1};
  Vec3d offset{0, 0, 0};

  SD_INLINE Vec3d Linear(const Vec3d& v) const { return x * v.x + y * v.y + z * v.z; }
  SD_INLINE Vec3d Transposed(const Vec3d& v) const { return {Dot(x, v), Dot(y, v), Dot(z, v)}; }
  SD_INLINE Vec3d operator()(const Vec3d& point) const { return Linear(point) + offset; }

  // The composition that applies `first` and then this transform.
  SD_INLINE Affine After(const Affine& first) const {
    return {Linear(first.x), Linear(first.y), Linear(first.z), (*this)(first.offset)};
  }

  SD_INLINE Affine Inverse() const {
    const double determinant = Dot(x, Cross(y, z));
    const Vec3d a = Cross(y, z) / determinant;
    const Vec3d b = Cross(z, x) / determinant;
    const Vec3d c = Cross(x, y) / determinant;
    Affine inverse{{a.x, b.x, c.x}, {a.y, b.y, c.y}, {a.z, b.z, c.z}};
    inverse.offset = -inverse.Linear(offset);
    return inverse;
  }
};

}  // namespace spindrift
