// The solver's data for each contact, sorted by colour. It is stored in tiles, field by field (an
// array of structures of arrays), so that a field loads into SIMD lanes.
#pragma once

#include "gpu/device/lanes.h"
#include "gpu/rigid/body.h"

namespace spindrift {

// A manifold or a joint that is to be solved, with the indices of its two bodies.
struct Constraint {
  // The number of a constraint that only fills up a tile.
  static constexpr int32_t kPadding = -1;

  int32_t a, b, number;
};

template <int W>
class ContactRow {
 public:
  using Float = Wide<float, W>;

  static constexpr float kNeverSticks = -1e30F;

  // The fields of each of the four points. A lever is the cross product of the arm and the normal.
  enum PointField {
    kLever,
    kGap = kLever + 3,
    kColliderSpeed,
    // The effective mass along the normal.
    kMass,
    kImpulse,
    // The largest impulse so far in the step.
    kMaxImpulse,
    // The distance from the centre of friction, which is the lever of twist friction.
    kRadius,
    // The speed at which the point is to bounce off, or zero.
    kBounceSpeed,
    kPointFields
  };
  // The fields of the whole contact. Where both bodies have one, the second body's follows the
  // first's.
  enum Field {
    kBodies,
    kInverseMass = kBodies + 2,
    kInverseInertia = kInverseMass + 2,
    kNormal = kInverseInertia + 12,
    kTangent = kNormal + 3,
    // See WorldManifold::arm_offset.
    kArmOffset = kTangent + 3,
    kMaxPushOutSpeed = kArmOffset + 3,
    // One over the separating speed that halves the next substep's warm start impulse.
    kWarmStartDecay,
    // The gap within which a point sticks, and so may pull. It is kNeverSticks for an ordinary
    // contact.
    kMaxStickyGap,
    kFriction,
    // Friction acts at one point, along two tangents and about the normal.
    kFrictionCentre,
    kFrictionMass = kFrictionCentre + 3,
    kFrictionTarget = kFrictionMass + 4,
    kFrictionImpulse = kFrictionTarget + 3,
    kCount = kFrictionImpulse + 3,
    kPoints,
    kFields = kPoints + 4 * kPointFields
  };

  SD_INLINE ContactRow(Out<float> rows, int32_t first)
      : tile_(rows.data + int64_t{first / kTile} * kFields * kTile), lanes_{0, first % kTile, W} {}

  static SD_INLINE int OfPoint(int point, int field) {
    return kPoints + point * kPointFields + field;
  }

  SD_INLINE Float operator[](int field) const { return lanes_.Load(FieldLanes(field)); }
  SD_INLINE Vec3<Float> Vector(int field) const {
    return {(*this)[field], (*this)[field + 1], (*this)[field + 2]};
  }
  SD_INLINE void Set(int field, Float value) const { lanes_.Store(FieldLanes(field), value); }
  SD_INLINE void Set(int field, const Vec3<Float>& value) const {
    lanes_.Store(VectorOut{FieldLanes(field), FieldLanes(field + 1), FieldLanes(field + 2)}, value);
  }

 private:
  SD_INLINE Out<float> FieldLanes(int field) const { return {tile_ + field * kTile}; }

  float* tile_;
  Lanes<W> lanes_;
};

}  // namespace spindrift
