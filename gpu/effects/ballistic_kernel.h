// One step of the particles that feel no neighbours. Fields and gravity act at the middle of the
// step (drift, kick, drift), and then the path is swept against the colliders.
//
// Each particle keeps its `free_distance`, which it can travel without meeting anything. While that
// lasts, the particle moves in SIMD lanes and no collider is queried.
#pragma once

#include "gpu/effects/field_sum.h"
#include "gpu/effects/response_kernels.h"
#include "gpu/model/effects/whitewater_source.h"
#include "gpu/model/tuning/effects.h"

namespace spindrift {

// How an object's particles collide. The radius is in metres.
struct ParticleSphere {
  double radius;
  ContactMaterial material;
};

struct MoveBallistic {
  EffectView view;
  FieldList fields;
  Vec3f gravity;
  ColliderView colliders;
  // Indexed by object.
  In<ParticleSphere> spheres;
  Out<float> free_distance;
  ContactReporter reporter;
  // Each of these is null in a scene without that attribute.
  VectorOut spin;
  In<int32_t> whitewater;

  template <int W>
  SD_INLINE Tally operator()(Lanes<W> at) const {
    using F = Functions<W>;
    using Float = Wide<float, W>;
    ParticleKinematics<W> own = view.Load(at);
    // A particle that is born within the step has a negative age, and moves only for the rest of
    // the step.
    const Float seconds = view.machine.step_seconds + Min(own.age, F::Of(0));
    const Float new_age = own.age + view.machine.step_seconds;
    own.position = Fma(own.velocity, seconds * 0.5F, own.position);
    own.age = Min(new_age - seconds * 0.5F, at.Load(view.machine.lifetime));
    FieldSum<W> forces = fields.Sum(view, at, own);
    if (whitewater.data == nullptr) {
      forces.acceleration += Splat<W>(gravity);
    } else {
      // The liquid supports foam and bubbles, so only spray falls.
      forces.acceleration +=
          Splat<W>(gravity) * (at.Load(whitewater) > kSpray ? F::Of(0) : F::Of(1));
    }
    const Vec3<Float> change = forces.VelocityChange(seconds, own.velocity);
    const Vec3<Float> shift = Fma(change, F::Of(0.5F), own.velocity) * seconds;
    const Float left =
        at.Load(free_distance) - F::Length(shift) - static_cast<float>(colliders.travel);
    const Float is_free = left > 0.0F ? F::Of(1) : F::Of(0);

    at.Store(view.velocity, own.velocity + change);
    at.Store(free_distance, left);
    const auto per_metre = static_cast<float>(1 / view.scale.unit());
    Shift(at, view.position.x, left > 0.0F ? shift.x * per_metre : is_free);
    Shift(at, view.position.y, left > 0.0F ? shift.y * per_metre : is_free);
    Shift(at, view.position.z, left > 0.0F ? shift.z * per_metre : is_free);
    Tally tally;
    for (int lane = 0; AnyBelow(is_free, 1) && lane < at.count; ++lane) {
      if (LaneOf<W>(is_free, lane) > 0) continue;
      tally.Add(Collide(at.first + lane, InLane<W>(shift, lane), InLane<W>(change, lane),
                        LaneOf<W>(seconds, lane)));
    }
    tally.Add(view.Age(at, new_age));
    return tally;
  }

 private:
  // The cap on the free distance, in position units, so that a free particle's shift fits in a
  // word.
  static constexpr double kMaxFreeUnits = 0x1p30;
  // A solid ball's moment of inertia, in units of mass · radius².
  static constexpr double kBallInertia = 0.4;
  static constexpr double kRadiansToDegrees = 57.29577951308232;

  template <int W>
  static SD_INLINE Vec3d InLane(const Vec3<Wide<float, W>>& v, int lane) {
    return {LaneOf<W>(v.x, lane), LaneOf<W>(v.y, lane), LaneOf<W>(v.z, lane)};
  }

  // Adds to one 64-bit coordinate, carrying from its low word to its high word.
  template <int W>
  static SD_INLINE void Shift(Lanes<W> at, const Int64View& axis, Wide<float, W> units) {
    const Wide<int32_t, W> whole = Convert<int32_t, W>(units);
    const Wide<uint32_t, W> before = at.Load(axis.low);
    const Wide<uint32_t, W> low = before + Convert<uint32_t, W>(whole);
    const Wide<uint32_t, W> high = at.Load(axis.high) + Convert<uint32_t, W>(whole >> 31);
    at.Store(axis.low, low);
    at.Store(axis.high, low < before ? high + 1U : high);
  }

  SD_INLINE Tally Collide(int32_t i, Vec3d shift, const Vec3d& change, double seconds) const {
    const int32_t object = view.object[i];
    if (object == kDead) return {};
    const Vec3d velocity = Cast<double>(view.velocity[i]);
    if (!(Length(velocity) + Length(shift) < kFar))
      return {.peak = PackFault(Fault::kFieldNotFinite, object)};
    const ParticleSphere sphere = spheres[object];
    const Position start = view.position[i];
    const Vec3d from = view.scale.ToMetres(start);
    const Vec3d to = from + shift;
    Sweep sweep(from, to, velocity, sphere.radius, sphere.material);
    if (seconds > 0) sweep.SetFreeFlight(change / seconds, seconds);
    if (colliders.only_bounces) {
      sweep.Resolve(colliders);
    } else if (Respond(i, sweep, Length(change), seconds)) {
      return view.Kill(Lanes<1>{i, i, 1}, 1);
    }
    if (spin.x.data != nullptr && sweep.max_friction_impulse() > 0) {
      // Friction's torque slows the spin by `lost` degrees per second, as it would a solid ball's.
      const Vec3d own = Cast<double>(spin[i]);
      const double lost =
          sweep.max_friction_impulse() / (kBallInertia * sphere.radius) * kRadiansToDegrees;
      spin.Set(i, lost < Length(own) ? Cast<float>(own * (1 - lost / Length(own))) : Vec3f{});
    }
    shift += sweep.end() - to;
    const Position end = start + view.scale.ToUnits(shift);
    if (!InsideWorld(end)) return {.peak = PackFault(Fault::kLeftWorld, object)};
    view.position.Set(i, end);
    view.velocity.Set(i, Cast<float>(sweep.velocity()));
    const bool is_clear = sweep.end() == to;
    free_distance.Set(i, is_clear
                             ? static_cast<float>(kFreeDistanceFraction *
                                                  FreeDistanceAt(to, Length(shift), sphere.radius))
                             : 0);
    return {};
  }

  // Resolves the sweep against colliders that stick, kill or report, and returns whether one kills
  // the particle. `gained` is the speed that the step's forces gave it.
  SD_INLINE bool Respond(int32_t i, Sweep& sweep, double gained, double seconds) const {
    const Impact impact = ResolveWithResponses(colliders, sweep);
    // A particle that rests on a surface approaches it with no more speed than it gains in a step,
    // and is not reported.
    if (!reporter.Report(colliders, impact, sweep.radius(), seconds, view, i) &&
        impact.collider == Impact::kNoCollider &&
        sweep.hardest_impact().approach_speed() > kMinImpactSpeedRatio * gained) {
      reporter.Report(colliders, sweep.hardest_impact(), sweep.radius(), seconds, view, i);
    }
    return impact.collider != Impact::kNoCollider &&
           colliders.colliders[impact.collider].response.kills();
  }

  // A lower bound on how far a particle at `point` can travel before it touches a collider or the
  // edge of the world. `step_distance` is how far it went in this step.
  SD_INLINE double FreeDistanceAt(const Vec3d& point, double step_distance, double radius) const {
    double nearest =
        Min(kMaxFreeUnits * view.scale.unit(), view.scale.world_radius() - Largest(Abs(point)));
    // A search of a mesh costs more the farther it looks, so it looks only a few steps ahead.
    const double ahead = kMeshSearchSteps * step_distance + kMeshSearchRadii * radius;
    // In a tree of colliders the search radius grows in stages. A search that began unbounded would
    // visit every collider on its way to the nearest.
    double limit = colliders.tree.data == nullptr ? kFar : Max(ahead, view.scale.spacing);
    const auto is_near = [&](const Bounds& bounds) SD_LAMBDA {
      return !(Sqrt(bounds.DistanceSquared(point)) > Max(Min(nearest, limit), ahead));
    };
    const auto measure = [&](int32_t, const PlacedCollider& collider) SD_LAMBDA {
      const Vec3d local = collider.end.to_local(point);
      const double scale = collider.end.min_scale;
      double distance = Sqrt(collider.swept.DistanceSquared(point));
      if (!collider.is_mesh) {
        distance = Max(distance, Abs(collider.primitive.Nearest(local).distance) * scale);
      } else if (distance < ahead) {
        distance = collider.bvh_at_end().Distance(local, ahead / scale) * scale;
      }
      nearest = Min(nearest, distance);
    };
    for (;; limit *= kColliderSearchGrowth) {
      colliders.ForEachNear(is_near, measure);
      if (!(nearest > limit)) break;
    }
    return nearest - radius;
  }
};

}  // namespace spindrift
