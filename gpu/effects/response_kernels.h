// Reporting contacts, and what a liquid does at colliders that stick, kill or report.
#pragma once

#include "gpu/collider/responses.h"
#include "gpu/device/append_view.h"
#include "gpu/effects/effect_views.h"
#include "gpu/model/contact_event.h"

namespace spindrift {

struct ContactReporter {
  AppendView<ContactEvent> sink;
  // The step's end.
  double time;

  // `seconds` is how much of the step the particle has been there for. Says whether it reported.
  SD_INLINE bool Report(const ColliderView& colliders, const Impact& strike, double radius,
                        double seconds, const EffectView& view, int32_t i) const {
    if (strike.collider < 0) return false;
    const PlacedCollider& collider = colliders.colliders[strike.collider];
    if (Max(strike.approach(), 0.0) < collider.response.min_reported) return false;
    const double since = (1 - strike.share) * seconds;
    const Vec3d point = strike.centre - strike.normal * radius - strike.surface_velocity * since;
    sink.Add({time - since, view.machine.id[i], view.object[i], collider.number, Cast<float>(point),
              Cast<float>(strike.normal), Cast<float>(strike.relative)});
    return true;
  }
};

// Comes between the pressure solves and the move.
struct TouchSorted {
  // Pressure holds a liquid half a spacing from walls, so it touches them from a little farther.
  static constexpr double kTouchSpacings = 0.6;

  EffectView view;
  ColliderView colliders;
  ContactReporter reporter;
  // The velocity that moves the particle in this step, and the radius that it is swept with.
  VectorOut drift;
  double radius;

  SD_INLINE void operator()(int32_t i) const {
    const double seconds = view.machine.step_seconds;
    const double reach = kTouchSpacings * view.scale.spacing;
    const Vec3d start = view.scale.ToMetres(view.position[i]);
    if (const Attachment ride = FindAttachment(colliders, start, reach); ride.is_held) {
      // It keeps the density solve's share of its drift, or particles could be held inside each
      // other.
      drift.Set(i, drift[i] - view.velocity[i] + Cast<float>(ride.velocity));
      view.velocity.Set(i, Cast<float>(ride.velocity));
    }
    const Vec3d velocity = Cast<double>(view.velocity[i]);
    Sweep sweep(start, start + Cast<double>(drift[i]) * seconds, velocity, radius, {});
    const auto arrives = [&](const PlacedCollider& collider) SD_LAMBDA {
      return collider.response.kills() ||
             (collider.response.reports() &&
              ObstacleAtStart(collider, collider.start.to_local(start), reach).surface.distance >=
                  reach * kTouching);
    };
    if (FirstImpact(colliders, sweep, velocity, reach, arrives).collider < 0) return;
    // Only now is it worth finding out whether a wall is in the way.
    sweep.Resolve(colliders);
    Impact strike = FirstImpact(colliders, sweep, velocity, radius,
                                [](const PlacedCollider& collider)
                                    SD_LAMBDA { return collider.response.kills(); });
    if (strike.collider >= 0) {
      reporter.Report(colliders, strike, radius, seconds, view, i);
      // It dies of this once it has moved.
      view.age.Set(i, view.machine.lifetime[i]);
      return;
    }
    strike = FirstImpact(colliders, sweep, velocity, reach,
                         [&](const PlacedCollider& collider)
                             SD_LAMBDA { return !collider.response.kills() && arrives(collider); });
    reporter.Report(colliders, strike, reach, seconds, view, i);
  }
};

}  // namespace spindrift
