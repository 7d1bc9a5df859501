#pragma once

#include "gpu/math/vec3.h"

namespace spindrift {

// An axis-aligned bounding box (AABB). It is empty until a point is included.
struct Bounds {
  Vec3d min{kFar, kFar, kFar};
  Vec3d max{-kFar, -kFar, -kFar};

  SD_INLINE void Include(const Vec3d& point) {
    min = Min(min, point);
    max = Max(max, point);
  }
  SD_INLINE void Include(const Bounds& other) {
    min = Min(min, other.min);
    max = Max(max, other.max);
  }
  SD_INLINE Vec3d size() const { return max - min; }
  SD_INLINE Vec3d centre() const { return (min + max) * 0.5; }
  // Bits 0, 1 and 2 of `bits` choose the box's upper side in x, y and z.
  SD_INLINE Vec3d Corner(int bits) const {
    return {(bits & 1) != 0 ? max.x : min.x, (bits & 2) != 0 ? max.y : min.y,
            (bits & 4) != 0 ? max.z : min.z};
  }
  SD_INLINE double DistanceSquared(const Vec3d& point) const {
    const Vec3d gap = Max(Max(min - point, point - max), Vec3d{});
    return Dot(gap, gap);
  }
};

SD_INLINE Bounds Mix(const Bounds& from, const Bounds& to, double fraction) {
  return {Mix(from.min, to.min, fraction), Mix(from.max, to.max, fraction)};
}

}  // namespace spindrift
