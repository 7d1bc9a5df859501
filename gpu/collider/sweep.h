// Sweeps a particle's path against all the colliders, and stops it at them. A path is accepted only
// once it is known to cross no surface, so a particle never tunnels.
//
// The method is iterated projection. Each collider in turn gives a plane by continuous collision
// detection (obstacle.h), the path's end is pushed in front of that plane, and the velocity gets an
// impulse for restitution and friction. This repeats until no collider is in the way.
#pragma once

#include "gpu/collider/obstacle.h"
#include "gpu/model/tuning/collider.h"

namespace spindrift {

// A particle's impact on a collider.
struct Impact {
  static constexpr int32_t kNoCollider = -1;

  // The collider's index in the ColliderView.
  int32_t collider = kNoCollider;
  // The time of impact, as a fraction of the step.
  double fraction = kFar;
  // The particle's centre at impact, carried along with the collider to the end of the step.
  Vec3d centre = {};
  Vec3d normal = {};
  Vec3d surface_velocity = {};
  // The particle's velocity before the contact, minus the surface's velocity.
  Vec3d relative_velocity = {};

  SD_INLINE double approach_speed() const { return -Dot(relative_velocity, normal); }
};

// Works out the impact on an obstacle, assuming that the particle approaches its plane at constant
// speed.
SD_INLINE Impact ImpactOf(const ColliderView& view, int32_t index, const Obstacle& obstacle,
                          const Vec3d& from, const Vec3d& end, const Vec3d& velocity,
                          double radius) {
  const PlacedCollider& collider = view.colliders[index];
  const Vec3d carried = collider.end.to_world(from + obstacle.displacement);
  const double closing_distance = Dot(carried - end, obstacle.surface.normal);
  const double fraction =
      closing_distance > 0
          ? Clamp(1 - (radius - obstacle.surface.distance) / closing_distance, 0.0, 1.0)
          : 0;
  const Vec3d centre = Mix(carried, end, fraction);
  const Vec3d surface_velocity =
      collider.VelocityAt(collider.end.to_local(centre), obstacle.displacement);
  return {index,
          fraction,
          centre,
          obstacle.surface.normal,
          surface_velocity,
          velocity - surface_velocity};
}

class Sweep {
 public:
  // `radius` is how far the particle's centre is kept from surfaces. It must not exceed the range
  // of the meshes' distance fields.
  SD_INLINE Sweep(const Vec3d& start, const Vec3d& end, const Vec3d& velocity, double radius,
                  const ContactMaterial& material)
      : start_(start), end_(end), velocity_(velocity), radius_(radius), material_(material) {}

  SD_INLINE const Vec3d& start() const { return start_; }
  SD_INLINE const Vec3d& end() const { return end_; }
  SD_INLINE const Vec3d& velocity() const { return velocity_; }
  SD_INLINE double radius() const { return radius_; }
  // The largest friction impulse that the contacts could have applied, per unit of mass.
  SD_INLINE double max_friction_impulse() const { return max_friction_impulse_; }
  // The fastest impact on any collider that reports contacts.
  SD_INLINE const Impact& hardest_impact() const { return hardest_impact_; }

  // Call this for a particle in free flight, whose path ends beyond the surface only because the
  // step ran on past the impact. The particle then bounces with the speed that it had at the
  // surface, and friction corrects its position as well as its velocity.
  SD_INLINE void SetFreeFlight(const Vec3d& acceleration, double seconds) {
    acceleration_ = acceleration;
    seconds_ = seconds;
  }

  // Overrides the path's end and the velocity, for a particle that is stuck to a collider.
  SD_INLINE void Attach(const Vec3d& end, const Vec3d& velocity) {
    end_ = end;
    velocity_ = velocity;
    seconds_ = 0;
    max_friction_impulse_ = kFar;
  }

  // Visits the colliders near the path. A visit may change the path, and later colliders are tested
  // against the changed path.
  template <class Visit>
  SD_INLINE void ForEachNear(const ColliderView& view, double radius, const Visit& visit) const {
    view.ForEachNear(
        [&](const Bounds& bounds) SD_LAMBDA {
          const double range = Length(end_ - start_) + radius;
          return !(bounds.DistanceSquared(start_) > range * range);
        },
        visit);
  }

  // Resolves the path against every collider except those that kill.
  SD_INLINE void Resolve(const ColliderView& view) {
    Resolve(view, [](const PlacedCollider&) SD_LAMBDA { return true; });
  }

  // Resolves the path against the colliders that `filter` accepts, except those that kill. A
  // particle that is still being pushed after kSweepIterations is squeezed. In one last iteration
  // it only has to stay on its own side, and if it cannot, it keeps its position relative to the
  // collider.
  template <class Filter>
  SD_INLINE void Resolve(const ColliderView& view, const Filter& filter) {
    NearestCache cache;
    bool pushed = true;
    for (int iteration = 0; pushed && iteration <= kSweepIterations; ++iteration) {
      const bool last = iteration == kSweepIterations;
      pushed = false;
      const double radius = last ? radius_ * kSqueezedRadiusFraction : radius_;
      ForEachNear(view, radius, [&](int32_t i, const PlacedCollider& collider) SD_LAMBDA {
        if (collider.response.kills() || !filter(collider)) return;
        const Vec3d from = collider.start.to_local(start_);
        const Obstacle obstacle = FindObstacle(collider, from, end_, radius, &cache);
        const double depth = radius - obstacle.surface.distance;
        if (obstacle.surface.distance >= radius * kTouchingFraction) return;
        pushed = true;
        if (!last) {
          if (collider.response.reports())
            RecordImpact(ImpactOf(view, i, obstacle, from, end_, velocity_, radius));
          end_ += obstacle.surface.normal * depth;
          ApplyImpulse(collider, obstacle, depth);
        } else if (collider.max_displacement > 0) {
          LeaveFold(collider, from, obstacle, radius);
        } else {
          end_ = collider.end.to_world(from);
          velocity_ = collider.VelocityAt(from);
        }
      });
    }
  }

 private:
  SD_INLINE void RecordImpact(const Impact& impact) {
    if (impact.approach_speed() > hardest_impact_.approach_speed()) hardest_impact_ = impact;
  }

  // A squeezed particle cannot simply keep its position relative to a deforming mesh, because the
  // mesh may close over it. Where a fold closes, this slides the particle along one side until it
  // clears the other, and so moves it towards the fold's opening.
  SD_INLINE void LeaveFold(const PlacedCollider& collider, const Vec3d& from, Obstacle obstacle,
                           double radius) {
    // This keeps the division finite where the fold's sides are parallel.
    constexpr double kMinSine = 1e-9;
    Vec3d last_normal = {};
    for (int move = 0; move < kMaxFoldMoves; ++move) {
      const auto [distance, normal] = obstacle.surface;
      if (move % kFoldMovesPerAttempt == kFoldMovesPerAttempt - 1) {
        // Start again from the particle's first position, carried along with the blocking triangle.
        end_ = collider.end.to_world(from + obstacle.displacement) + normal * radius;
        last_normal = {};
      } else {
        const Vec3d tangent = normal - last_normal * Min(Dot(normal, last_normal), 0.0);
        const double needed = (radius - distance) / Max(Length(tangent), kMinSine);
        end_ += DirectionOr(tangent, normal) *
                Min(needed, Max(kMaxFoldMoveRadii * radius_, radius - distance));
        last_normal = normal;
      }
      const Obstacle local = MeshObstacle(collider, from, collider.end.to_local(end_),
                                          radius / collider.end.min_scale);
      obstacle = {collider.end.ToWorld(local.surface), local.displacement};
      if (obstacle.surface.distance >= radius / 2) return;
    }
  }

  // Applies Newton's restitution and Coulomb's friction to the velocity relative to the collider.
  SD_INLINE void ApplyImpulse(const PlacedCollider& collider, const Obstacle& obstacle,
                              double depth) {
    const Vec3d& normal = obstacle.surface.normal;
    const Vec3d relative_velocity =
        velocity_ - collider.VelocityAt(collider.end.to_local(end_), obstacle.displacement);
    const double approach_speed = -Dot(relative_velocity, normal);
    if (approach_speed <= 0) return;
    const double restitution =
        collider.response.sticks() ? 0 : Max(material_.restitution, collider.material.restitution);
    const double friction = Sqrt(material_.friction * collider.material.friction);
    // The particle has sped up since it passed the surface. v² = u² + 2 · a · depth gives u / v,
    // the ratio of its speed at the surface to its speed at the path's end.
    const double gained_square = -2 * Dot(acceleration_, normal) * depth;
    const double speed_ratio =
        gained_square > 0 ? Sqrt(Max(1 - gained_square / (approach_speed * approach_speed), 0.0))
                          : 1;
    const double impulse = approach_speed * (1 + restitution * speed_ratio);
    const Vec3d sliding = relative_velocity + normal * approach_speed;
    const Vec3d friction_impulse =
        DirectionOr(sliding, {}) * Min(friction * impulse, Length(sliding));
    velocity_ += normal * impulse - friction_impulse;
    max_friction_impulse_ += friction * impulse;
    if (!(seconds_ > 0)) return;
    // The particle flies on for the rest of the step. Otherwise a stream would leave the surface in
    // bands.
    const double time_left = Min(2 * depth / (approach_speed * (1 + speed_ratio)), seconds_);
    const double normal_speed_change = Dot(acceleration_, normal) * time_left;
    const double rise =
        (restitution * speed_ratio * approach_speed + normal_speed_change / 2) * time_left;
    end_ += friction_impulse * (-time_left * (1 + speed_ratio) / 2);
    if (restitution == 0 || rise <= 0) return;
    end_ += normal * rise;
    velocity_ += normal * normal_speed_change;
  }

  Vec3d start_, end_, velocity_;
  double radius_;
  ContactMaterial material_;
  Vec3d acceleration_ = {};
  double seconds_ = 0;
  double max_friction_impulse_ = 0;
  Impact hardest_impact_;
};

}  // namespace spindrift
