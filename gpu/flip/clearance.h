// A cheap proof that a particle's path meets no collider, which spares most particles their sweep.
#pragma once

#include "gpu/grid/wall_kernels.h"

namespace spindrift {

// The free space around one block. Lengths are in cells, and points are from the block's corner.
class BlockClearance {
 public:
  // No clearance is greater than this.
  static constexpr float kReach = 4;

  // `radius` is how far a particle must stay from walls.
  SD_INLINE BlockClearance(const ColliderView& colliders, const GridFrame& frame, CellKey key,
                           float radius)
      : radius_(radius) {
    const Vec3d centre = frame.CentreOf(key);
    const double cell = frame.scale.cell();
    const double range = (kBlockRadius + kReach) * cell;
    centre_ = {2, 2, frame.is_planar ? 0.5F : 2};
    colliders.ForEachNear(
        [&](const Bounds& bounds)
            SD_LAMBDA { return !(bounds.DistanceSquared(centre) > range * range); },
        [&](int32_t, const PlacedCollider& collider) SD_LAMBDA {
          if (!collider.response.kills() && !AddFlats(collider, centre, cell))
            ball_ =
                Min(ball_, static_cast<float>(DistanceToCollider(collider, centre, range) / cell));
        });
  }

  // Whether any collider is known only by its distance from the block's centre.
  SD_INLINE bool has_curved() const { return ball_ < kNoBall; }
  SD_INLINE float FromCurved(const Vec3f& point) const {
    return ball_ - SqrtF(Dot(point - centre_, point - centre_));
  }
  template <int W>
  SD_INLINE Wide<float, W> FromFlats(const Vec3<Wide<float, W>>& point) const {
    Wide<float, W> least = Splat<W>(kReach);
    for (int n = 0; n < count_; ++n)
      least = Min(least, flats_[n].distance + Dot(Splat<W>(flats_[n].normal), point));
    return least;
  }
  // Returns kReach for a path that passes the flats, and otherwise 0. The space in front of them is
  // convex, so a path that starts and ends there stays there.
  template <int W>
  SD_INLINE Wide<float, W> AlongPath(const Vec3<Wide<float, W>>& from,
                                     const Vec3<Wide<float, W>>& to) const {
    Wide<float, W> least = Splat<W>(kReach);
    for (int n = 0; n < count_; ++n) {
      const WallPlane& flat = flats_[n];
      const auto normal = Splat<W>(flat.normal);
      least = Min(
          least, flat.distance + Min(Dot(normal, from), Dot(normal, to) - (radius_ + flat.weight)));
    }
    return least > 0.0F ? Splat<W>(kReach) : Wide<float, W>{};
  }

 private:
  static constexpr int kMaxFlats = 6;
  static constexpr float kNoBall = static_cast<float>(kBlockRadius) + kReach - 0.01F;

  // Adds half-spaces that keep the particles of the block off the collider, or returns false.
  SD_INLINE bool AddFlats(const PlacedCollider& collider, const Vec3d& centre, double cell) {
    const Primitive& shape = collider.primitive;
    if (collider.is_mesh || shape.has_curved_face() ||
        count_ + Primitive::kMaxFaces / 2 > kMaxFlats)
      return false;
    const Vec3d local = collider.start.to_local(centre);
    bool fits = true;
    const auto add = [&](const Surface& face) SD_LAMBDA {
      const Surface world = collider.start.ToWorld(face);
      if (world.distance > (kBlockRadius + kReach) * cell) return;
      fits = fits && count_ < kMaxFlats;
      if (!fits) return;
      const Vec3f normal = Cast<float>(world.normal);
      // The weight holds how far the collider may move.
      flats_[count_++] = {normal, static_cast<float>(world.distance / cell) - Dot(normal, centre_),
                          static_cast<float>(Min(collider.travel / cell, 1e6))};
    };
    if (collider.is_container &&
        shape.Nearest(local).distance * collider.start.min_scale < kBlockRadius * cell) {
      shape.Faces(local, [&](const Surface& face) SD_LAMBDA {
        add({-face.distance, -face.normal});
      });
    } else {
      add(shape.Nearest(local));
    }
    return fits;
  }

  float radius_;
  Vec3f centre_;
  float ball_ = kNoBall;
  int count_ = 0;
  WallPlane flats_[kMaxFlats];
};

}  // namespace spindrift
