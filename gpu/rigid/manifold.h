// A patch of contact as it is kept from step to step, and the list of pairs that holds them.
#pragma once

#include "gpu/rigid/body.h"

namespace spindrift {

// The first body as seen from the second.
struct Standing {
  Vec3d offset;
  Quaternion<float> rotation;

  SD_INLINE Standing(const Body& a, const Body& b)
      : offset(AxesOf(b.rotation).Transposed(a.position - b.position)),
        rotation(b.rotation.Inverse().After(a.rotation)) {}
};

// A manifold as it stands at a step's start, in the world's axes.
struct Touch {
  Vec3f normal;
  Vec3f arms[4];
  float gaps[4];
  // An arm from the second body's centre is this much more than that from the first's.
  Vec3f between;
  int nearest = 0;

  SD_INLINE Touch(const Manifold& manifold, const Body& a, const Body& b)
      : normal(b.rotation(manifold.normal)),
        between(b.id < 0 ? Vec3f{} : Cast<float>(a.position - b.position) + manifold.shift) {
    const Standing now(a, b);
    const float parted = Dot(Cast<float>(now.offset - manifold.offset), manifold.normal);
    const Vec3f tilt =
        now.rotation.Inverse()(manifold.normal) - manifold.rotation.Inverse()(manifold.normal);
    for (int i = 0; i < manifold.count; ++i) {
      arms[i] = a.rotation(manifold.points[i].arm);
      gaps[i] = manifold.points[i].gap + parted + Dot(tilt, manifold.points[i].arm);
      if (gaps[i] < gaps[nearest]) nearest = i;
    }
  }

  // The first body's at a point, less the second's.
  SD_INLINE Vec3f Relative(const Manifold& manifold, const Body& a, const Body& b, int i) const {
    return a.velocity.At(arms[i]) - b.velocity.At(arms[i] + between) - manifold.carried -
           normal * manifold.points[i].speed;
  }
};

// A proxy, then a later proxy or a collider's place in the ColliderView.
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

// In the order of their keys. Each has its own run of manifolds, of which it uses some.
struct PairView {
  In<uint64_t> keys;
  int32_t count;
  In<int64_t> firsts;
  Out<int32_t> used;
  Out<Manifold> manifolds;
};

// How near two pieces must be to have a contact, apart from their motion.
SD_INLINE double SlackOf(const ConvexPiece& piece) { return 0.04 * piece.inner; }

}  // namespace spindrift
