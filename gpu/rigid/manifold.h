// The list of pairs that holds the persistent manifolds, and a manifold's geometry in world axes.
#pragma once

#include "gpu/model/tuning/rigid.h"
#include "gpu/rigid/body.h"

namespace spindrift {

// The pose of the first body in the second's axes.
struct RelativePose {
  Vec3d offset;
  Quaternion<float> rotation;

  SD_INLINE RelativePose(const Body& a, const Body& b)
      : offset(AxesOf(b.rotation).Transposed(a.position - b.position)),
        rotation(b.rotation.Inverse().After(a.rotation)) {}
};

// A manifold in world axes, with its gaps updated to the bodies' poses at the start of the step.
struct WorldManifold {
  Vec3f normal;
  Vec3f arms[4];
  float gaps[4];
  // Adding this to an arm from the first body's centre gives the arm from the second's.
  Vec3f arm_offset;
  // The point with the smallest gap.
  int nearest = 0;

  SD_INLINE WorldManifold(const Manifold& manifold, const Body& a, const Body& b)
      : normal(b.rotation(manifold.normal)),
        arm_offset(b.is_world() ? Vec3f{}
                                : Cast<float>(a.position - b.position) + manifold.impact_offset) {
    const RelativePose pose(a, b);
    const float gap_change = Dot(Cast<float>(pose.offset - manifold.offset), manifold.normal);
    const Vec3f tilt =
        pose.rotation.Inverse()(manifold.normal) - manifold.rotation.Inverse()(manifold.normal);
    for (int i = 0; i < manifold.count; ++i) {
      arms[i] = a.rotation(manifold.points[i].arm);
      gaps[i] = manifold.points[i].gap + gap_change + Dot(tilt, manifold.points[i].arm);
      if (gaps[i] < gaps[nearest]) nearest = i;
    }
  }

  // The velocity of the first body at point `i`, relative to the second body or the collider.
  SD_INLINE Vec3f RelativeVelocity(const Manifold& manifold, const Body& a, const Body& b,
                                   int i) const {
    return a.velocity.At(arms[i]) - b.velocity.At(arms[i] + arm_offset) -
           manifold.collider_velocity - normal * manifold.points[i].collider_speed;
  }
};

// Identifies a pair. The high word is a proxy. The low word is a later proxy, or kCollider with a
// collider's index in the ColliderView.
struct PairKey {
  static constexpr uint32_t kCollider = 1U << 31;

  uint64_t bits;

  static SD_INLINE PairKey Of(int32_t proxy, uint32_t other) {
    return {static_cast<uint64_t>(proxy) << 32 | other};
  }
  SD_INLINE int32_t first() const { return static_cast<int32_t>(bits >> 32); }
  SD_INLINE int32_t second() const { return static_cast<int32_t>(bits & (kCollider - 1)); }
  SD_INLINE bool has_collider() const { return (bits & kCollider) != 0; }
};

// The pairs, sorted by key. Pair i owns the manifolds from firsts[i] to firsts[i + 1], and uses the
// first used[i] of them.
struct PairView {
  In<uint64_t> keys;
  int32_t count;
  In<int64_t> firsts;
  Out<int32_t> used;
  Out<Manifold> manifolds;
};

// The base margin: how near two pieces must be to have a speculative contact, before any allowance
// for their motion.
SD_INLINE double BaseMarginOf(const ConvexPiece& piece) {
  return kBaseMarginFraction * piece.inner_radius;
}

}  // namespace spindrift
