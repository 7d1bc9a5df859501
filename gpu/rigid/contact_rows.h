// The contacts of a step, field by field in tiles, in the order of their colours.
#pragma once

#include "gpu/device/lanes.h"
#include "gpu/rigid/body.h"

namespace spindrift {

// A manifold or a joint that is to be solved. The number is -1 where it only fills a tile.
struct Constraint {
  int32_t a, b, number;
};

template <int W>
class ContactRow {
 public:
  using Float = Wide<float, W>;

  // Of each of the four points. A lever is an arm × the normal.
  enum PointField {
    kLever,
    kGap = kLever + 3,
    kSpeed,
    kMass,
    kImpulse,
    kPeak,
    // From the centre of friction.
    kRadius,
    // The speed that it rebounds with.
    kRebound,
    kPointFields
  };
  // Those for the second body follow those for the first.
  enum Field {
    kBodies,
    kInverseMass = kBodies + 2,
    kInverseInertia = kInverseMass + 2,
    kNormal = kInverseInertia + 12,
    kTangent = kNormal + 3,
    // See Touch::between.
    kBetween = kTangent + 3,
    kRecovery = kBetween + 3,
    // One over the speed of parting that halves the next substep's first impulse.
    kFading,
    // Above zero where it may pull.
    kSticky,
    kFriction,
    // Friction acts at one point, along two tangents and about the normal.
    kCentre,
    kGripMass = kCentre + 3,
    kGripTarget = kGripMass + 4,
    kGrip = kGripTarget + 3,
    kCount = kGrip + 3,
    kPoints,
    kFields = kPoints + 4 * kPointFields
  };

  SD_INLINE ContactRow(Out<float> rows, int32_t first)
      : tile_(rows.data + int64_t{first / kTile} * kFields * kTile), lanes_{0, first % kTile, W} {}

  static SD_INLINE int OfPoint(int point, int field) {
    return kPoints + point * kPointFields + field;
  }

  SD_INLINE Float operator[](int field) const { return lanes_.Load(Line(field)); }
  SD_INLINE Vec3<Float> Vector(int field) const {
    return {(*this)[field], (*this)[field + 1], (*this)[field + 2]};
  }
  SD_INLINE void Set(int field, Float value) const { lanes_.Store(Line(field), value); }
  SD_INLINE void Set(int field, const Vec3<Float>& value) const {
    lanes_.Store(VectorOut{Line(field), Line(field + 1), Line(field + 2)}, value);
  }

 private:
  SD_INLINE Out<float> Line(int field) const { return {tile_ + field * kTile}; }

  float* tile_;
  Lanes<W> lanes_;
};

}  // namespace spindrift
