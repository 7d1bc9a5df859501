// Sweeps against colliders that stick, kill or report.
//
// No state records that a particle is stuck. A particle that starts a step on a sticky surface
// moves with that surface, so it also stays attached through a resume, a deformation or a new
// transform.
#pragma once

#include "gpu/collider/sweep.h"
#include "gpu/model/tuning/collider.h"

namespace spindrift {

struct Attachment {
  bool is_attached = false;
  // Where the surface carries the particle by the end of the step, and at what velocity.
  Vec3d end = {};
  Vec3d velocity = {};
  // The particle's distance from the surface at the start, and the normal that points towards it.
  Surface surface = {};
};

// Attaches a particle to the nearest sticky collider within `range` of `start`, if there is one.
SD_INLINE Attachment FindAttachment(const ColliderView& view, const Vec3d& start, double range) {
  Attachment attachment;
  const auto is_near = [&](const Bounds& bounds)
                           SD_LAMBDA { return !(bounds.DistanceSquared(start) > range * range); };
  view.ForEachNear(is_near, [&](int32_t, const PlacedCollider& collider) SD_LAMBDA {
    if (!collider.response.sticks()) return;
    const Vec3d from = collider.start.to_local(start);
    const auto [surface, displacement] = ObstacleAtStart(collider, from, range);
    if (surface.distance >= range * kTouchingFraction) return;
    range = Max(surface.distance, range * kMinStickRangeFraction);
    attachment = {true, collider.end.to_world(from + displacement),
                  collider.VelocityAt(from + displacement, displacement), surface};
  });
  return attachment;
}

// Returns the first impact of the sweep's current path on the colliders that `filter` accepts, for
// a sphere of this radius. `velocity` is the particle's velocity before any contact.
template <class Filter>
SD_INLINE Impact FirstImpact(const ColliderView& view, const Sweep& sweep, const Vec3d& velocity,
                             double radius, const Filter& filter) {
  Impact first;
  sweep.ForEachNear(view, radius, [&](int32_t i, const PlacedCollider& collider) SD_LAMBDA {
    if (!filter(collider)) return;
    const Vec3d from = collider.start.to_local(sweep.start());
    const Obstacle obstacle = FindObstacle(collider, from, sweep.end(), radius);
    if (obstacle.surface.distance >= radius * kTouchingFraction) return;
    const Impact impact = ImpactOf(view, i, obstacle, from, sweep.end(), velocity, radius);
    // A particle that is born on the surface is allowed to move away from it.
    if (impact.approach_speed() < 0 && obstacle.surface.distance > 0) return;
    if (impact.fraction < first.fraction) first = impact;
  });
  return first;
}

// Like Sweep::Resolve, but it also lets colliders catch or kill the particle, and returns that
// impact if there is one. The other colliders are resolved first, so that nothing behind a wall can
// catch the particle.
SD_OUTLINE Impact ResolveWithResponses(const ColliderView& view, Sweep& sweep) {
  const Attachment attachment =
      FindAttachment(view, sweep.start(), kStickRangeRadii * sweep.radius());
  if (attachment.is_attached) {
    sweep.Attach(
        attachment.end + attachment.surface.normal * (sweep.radius() - attachment.surface.distance),
        attachment.velocity);
  }
  const Vec3d velocity = sweep.velocity();
  sweep.Resolve(view, [&](const PlacedCollider& collider) SD_LAMBDA {
    return attachment.is_attached || !collider.response.sticks();
  });
  const Impact impact = FirstImpact(
      view, sweep, velocity, sweep.radius(), [&](const PlacedCollider& collider) SD_LAMBDA {
        return collider.response.kills() || (collider.response.sticks() && !attachment.is_attached);
      });
  if (impact.collider == Impact::kNoCollider) return impact;
  sweep.Attach(impact.centre, impact.surface_velocity);
  sweep.Resolve(view);
  return impact;
}

}  // namespace spindrift
