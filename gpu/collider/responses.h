// Colliders that stick, kill or report.
//
// Nothing records that a particle is stuck. One that starts a step on a sticky surface moves as
// that surface does, so it also stays on through a resume, a deformation or a new transform.
#pragma once

#include "gpu/collider/sweep.h"

namespace spindrift {

struct Attachment {
  bool is_held = false;
  Vec3d end = {};
  Vec3d velocity = {};
  // From the surface to the particle.
  Surface surface = {};
};

// On the nearest sticky collider within `reach` of `start`.
SD_INLINE Attachment FindAttachment(const ColliderView& view, const Vec3d& start, double reach) {
  Attachment ride;
  const auto is_near = [&](const Bounds& bounds)
                           SD_LAMBDA { return !(bounds.DistanceSquared(start) > reach * reach); };
  view.ForEachNear(is_near, [&](int32_t, const PlacedCollider& collider) SD_LAMBDA {
    if (!collider.response.sticks()) return;
    const Vec3d from = collider.start.to_local(start);
    const auto [surface, slide] = ObstacleAtStart(collider, from, reach);
    if (surface.distance >= reach * kTouching) return;
    reach = Max(surface.distance, reach / 64);
    ride = {true, collider.end.to_world(from + slide), collider.VelocityAt(from + slide, slide),
            surface};
  });
  return ride;
}

// The first that the sweep's path, as it now stands, comes within `radius` of. `velocity` is the
// particle's on its way.
template <class Counts>
SD_INLINE Impact FirstImpact(const ColliderView& view, const Sweep& sweep, const Vec3d& velocity,
                             double radius, const Counts& counts) {
  Impact first;
  sweep.ForEachNear(view, radius, [&](int32_t i, const PlacedCollider& collider) SD_LAMBDA {
    if (!counts(collider)) return;
    const Vec3d from = collider.start.to_local(sweep.start());
    const Obstacle obstacle = FindObstacle(collider, from, sweep.end(), radius);
    if (obstacle.surface.distance >= radius * kTouching) return;
    const Impact strike = ImpactOf(view, i, obstacle, from, sweep.end(), velocity, radius);
    // One that is born at the surface may leave it.
    if (strike.approach() < 0 && obstacle.surface.distance > 0) return;
    if (strike.share < first.share) first = strike;
  });
  return first;
}

// Sweep::Resolve for a ball among such colliders. Returns where it was caught or killed, if it was.
// Walls go first, so that nothing behind one can catch it.
SD_OUTLINE Impact ResolveWithResponses(const ColliderView& view, Sweep& sweep) {
  const Attachment ride = FindAttachment(view, sweep.start(), 1.05 * sweep.radius());
  if (ride.is_held) {
    sweep.Hold(ride.end + ride.surface.normal * (sweep.radius() - ride.surface.distance),
               ride.velocity);
  }
  const Vec3d velocity = sweep.velocity();
  sweep.Resolve(view, [&](const PlacedCollider& collider)
                          SD_LAMBDA { return ride.is_held || !collider.response.sticks(); });
  const Impact strike = FirstImpact(
      view, sweep, velocity, sweep.radius(), [&](const PlacedCollider& collider) SD_LAMBDA {
        return collider.response.kills() || (collider.response.sticks() && !ride.is_held);
      });
  if (strike.collider < 0) return strike;
  sweep.Hold(strike.centre, strike.surface_velocity);
  sweep.Resolve(view);
  return strike;
}

}  // namespace spindrift
