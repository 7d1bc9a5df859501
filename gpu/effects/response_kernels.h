// Reports contact events, and applies colliders that stick, kill or report to the sorted particles.
#pragma once

#include "gpu/collider/responses.h"
#include "gpu/device/append_view.h"
#include "gpu/effects/effect_views.h"
#include "gpu/model/contact_event.h"
#include "gpu/model/tuning/effects.h"

namespace spindrift {

struct ContactReporter {
  AppendView<ContactEvent> sink;
  // The time at the end of the step.
  double time;

  // `seconds` is how much of the step the particle has existed for. Returns whether it reported an
  // event.
  SD_INLINE bool Report(const ColliderView& colliders, const Impact& impact, double radius,
                        double seconds, const EffectView& view, int32_t i) const {
    if (impact.collider == Impact::kNoCollider) return false;
    const PlacedCollider& collider = colliders.colliders[impact.collider];
    if (Max(impact.approach_speed(), 0.0) < collider.response.min_reported_speed) return false;
    const double since = (1 - impact.fraction) * seconds;
    const Vec3d point = impact.centre - impact.normal * radius - impact.surface_velocity * since;
    sink.Add({time - since, view.machine.id[i], view.object[i], collider.model_index,
              Cast<float>(point), Cast<float>(impact.normal),
              Cast<float>(impact.relative_velocity)});
    return true;
  }
};

// Sticks, kills or reports sorted particles. It runs between the pressure solves and the move.
struct RespondToColliders {
  EffectView view;
  ColliderView colliders;
  ContactReporter reporter;
  // The velocity that moves the particle in this step, and the radius that it is swept with.
  VectorOut move_velocity;
  double radius;
  // Under flip, spray has the velocity that it will have at the end of a long step, and its moving
  // velocity differs from that by more than a correction.
  bool is_flip;
  Vec3d gravity;

  SD_INLINE void operator()(int32_t i) const {
    const double seconds = view.machine.step_seconds;
    const auto timed = [&](Impact impact) SD_LAMBDA {
      if (is_flip && impact.collider != Impact::kNoCollider)
        impact.relative_velocity += gravity * ((impact.fraction - 1) * seconds);
      return impact;
    };
    const double range = kResponseRangeSpacings * view.scale.spacing;
    const Vec3d start = view.scale.ToMetres(view.position[i]);
    if (const Attachment attachment = FindAttachment(colliders, start, range);
        attachment.is_attached) {
      // The particle keeps the density solve's correction, or particles could be held inside each
      // other.
      const Vec3f correction = (move_velocity[i] - view.velocity[i]) * (is_flip ? 0.0F : 1.0F);
      move_velocity.Set(i, correction + Cast<float>(attachment.velocity));
      view.velocity.Set(i, Cast<float>(attachment.velocity));
    }
    const Vec3d velocity = Cast<double>(view.velocity[i]);
    Sweep sweep(start, start + Cast<double>(move_velocity[i]) * seconds, velocity, radius, {});
    const auto arrives = [&](const PlacedCollider& collider) SD_LAMBDA {
      return collider.response.kills() ||
             (collider.response.reports() &&
              ObstacleAtStart(collider, collider.start.to_local(start), range).surface.distance >=
                  range * kTouchingFraction);
    };
    if (FirstImpact(colliders, sweep, velocity, range, arrives).collider == Impact::kNoCollider)
      return;
    // The full sweep, which finds whether another wall is in the way, is only worth its cost once
    // there is a possible impact.
    sweep.Resolve(colliders);
    Impact impact = FirstImpact(colliders, sweep, velocity, radius,
                                [](const PlacedCollider& collider)
                                    SD_LAMBDA { return collider.response.kills(); });
    if (impact.collider != Impact::kNoCollider) {
      reporter.Report(colliders, timed(impact), radius, seconds, view, i);
      // This makes the particle die of age once it has moved.
      view.age.Set(i, view.machine.lifetime[i]);
      return;
    }
    impact = FirstImpact(colliders, sweep, velocity, range,
                         [&](const PlacedCollider& collider)
                             SD_LAMBDA { return !collider.response.kills() && arrives(collider); });
    reporter.Report(colliders, timed(impact), range, seconds, view, i);
  }
};

}  // namespace spindrift
