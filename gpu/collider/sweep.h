// Stops a particle's path at the colliders. A path is accepted only once it is known to cross
// nothing, so a particle never changes sides.
#pragma once

#include "gpu/collider/obstacle.h"

namespace spindrift {

// A particle's arrival at a collider.
struct Impact {
  // In the ColliderView, or -1 for none.
  int32_t collider = -1;
  // Of the step.
  double share = kFar;
  // Of the particle, as the collider has carried that place on to the end of the step.
  Vec3d centre = {};
  Vec3d normal = {};
  Vec3d surface_velocity = {};
  // The particle's before the contact, less the surface's.
  Vec3d relative = {};

  SD_INLINE double approach() const { return -Dot(relative, normal); }
};

// The path is taken to meet the obstacle's plane at an even speed.
SD_INLINE Impact ImpactOf(const ColliderView& view, int32_t number, const Obstacle& obstacle,
                          const Vec3d& from, const Vec3d& end, const Vec3d& velocity,
                          double radius) {
  const PlacedCollider& collider = view.colliders[number];
  const Vec3d carried = collider.end.to_world(from + obstacle.slide);
  const double closed = Dot(carried - end, obstacle.surface.normal);
  const double share =
      closed > 0 ? Clamp(1 - (radius - obstacle.surface.distance) / closed, 0.0, 1.0) : 0;
  const Vec3d centre = Mix(carried, end, share);
  const Vec3d own = collider.VelocityAt(collider.end.to_local(centre), obstacle.slide);
  return {number, share, centre, obstacle.surface.normal, own, velocity - own};
}

class Sweep {
 public:
  // `radius` is how far the particle's centre is kept from surfaces. It may not exceed the reach of
  // the meshes' distance fields.
  SD_INLINE Sweep(const Vec3d& start, const Vec3d& end, const Vec3d& velocity, double radius,
                  const ContactMaterial& material)
      : start_(start), end_(end), velocity_(velocity), radius_(radius), material_(material) {}

  SD_INLINE const Vec3d& start() const { return start_; }
  SD_INLINE const Vec3d& end() const { return end_; }
  SD_INLINE const Vec3d& velocity() const { return velocity_; }
  SD_INLINE double radius() const { return radius_; }
  // The most speed that friction could have taken away.
  SD_INLINE double grip() const { return grip_; }
  // The hardest bounce off a collider that reports them.
  SD_INLINE const Impact& hardest() const { return hardest_; }

  // For a particle in free flight, whose end is past the surface only because the step ran on. It
  // then bounces with the speed that it had at the surface, and friction holds its place too.
  SD_INLINE void AllowFor(const Vec3d& acceleration, double seconds) {
    acceleration_ = acceleration;
    seconds_ = seconds;
  }

  // For one that a collider holds fast.
  SD_INLINE void Hold(const Vec3d& end, const Vec3d& velocity) {
    end_ = end;
    velocity_ = velocity;
    seconds_ = 0;
    grip_ = kFar;
  }

  // ColliderView::ForEachNear, for the path as it stands before each visit.
  template <class Visit>
  SD_INLINE void ForEachNear(const ColliderView& view, double radius, const Visit& visit) const {
    view.ForEachNear(
        [&](const Bounds& bounds) SD_LAMBDA {
          const double range = Length(end_ - start_) + radius;
          return !(bounds.DistanceSquared(start_) > range * range);
        },
        visit);
  }

  // Against all the colliders but those that kill.
  SD_INLINE void Resolve(const ColliderView& view) {
    Resolve(view, [](const PlacedCollider&) SD_LAMBDA { return true; });
  }

  template <class Counts>
  SD_INLINE void Resolve(const ColliderView& view, const Counts& counts) {
    // A corner takes a round for each wall. A particle that is still pushed about after these is
    // squeezed: in the last round it only has to stay on its side, and stays put where it cannot.
    constexpr int kRounds = 6;
    Shortlist shortlist;
    bool pushed = true;
    for (int round = 0; pushed && round <= kRounds; ++round) {
      const bool last = round == kRounds;
      pushed = false;
      const double radius = last ? radius_ / 512 : radius_;
      ForEachNear(view, radius, [&](int32_t i, const PlacedCollider& collider) SD_LAMBDA {
        if (collider.response.kills() || !counts(collider)) return;
        const Vec3d from = collider.start.to_local(start_);
        const Obstacle obstacle = FindObstacle(collider, from, end_, radius, &shortlist);
        const double depth = radius - obstacle.surface.distance;
        if (obstacle.surface.distance >= radius * kTouching) return;
        pushed = true;
        if (!last) {
          if (collider.response.reports())
            Note(ImpactOf(view, i, obstacle, from, end_, velocity_, radius));
          end_ += obstacle.surface.normal * depth;
          Rebound(collider, obstacle, depth);
        } else if (collider.max_slide > 0) {
          LeaveFold(collider, from, obstacle, radius);
        } else {
          end_ = collider.end.to_world(from);
          velocity_ = collider.VelocityAt(from);
        }
      });
    }
  }

 private:
  SD_INLINE void Note(const Impact& strike) {
    if (strike.approach() > hardest_.approach()) hardest_ = strike;
  }

  // No place stays put on a mesh that deforms. Where a fold of it closes, the particle is moved
  // along the one side until it clears the other, and so towards the fold's mouth.
  SD_INLINE void LeaveFold(const PlacedCollider& collider, const Vec3d& from, Obstacle obstacle,
                           double radius) {
    constexpr int kTries = 32;
    Vec3d held = {};
    for (int tries = 0; tries < kTries; ++tries) {
      const auto [distance, normal] = obstacle.surface;
      if (tries % 8 == 7) {
        // It starts again from the place that has kept beside this triangle.
        end_ = collider.end.to_world(from + obstacle.slide) + normal * radius;
        held = {};
      } else {
        const Vec3d along = normal - held * Min(Dot(normal, held), 0.0);
        const double needed = (radius - distance) / Max(Length(along), 1e-9);
        end_ += DirectionOr(along, normal) * Min(needed, Max(2 * radius_, radius - distance));
        held = normal;
      }
      const Obstacle local = MeshObstacle(collider, from, collider.end.to_local(end_),
                                          radius / collider.end.min_scale);
      obstacle = {collider.end.ToWorld(local.surface), local.slide};
      if (obstacle.surface.distance >= radius / 2) return;
    }
  }

  // Newton's restitution and Coulomb's friction, on the velocity relative to the collider.
  SD_INLINE void Rebound(const PlacedCollider& collider, const Obstacle& obstacle, double depth) {
    const Vec3d& normal = obstacle.surface.normal;
    const Vec3d relative =
        velocity_ - collider.VelocityAt(collider.end.to_local(end_), obstacle.slide);
    const double approach = -Dot(relative, normal);
    if (approach <= 0) return;
    const double restitution =
        collider.response.sticks() ? 0 : Max(material_.restitution, collider.material.restitution);
    const double friction = Sqrt(material_.friction * collider.material.friction);
    // v² = u² + 2 · a · depth gives u / v.
    const double gained = -2 * Dot(acceleration_, normal) * depth;
    const double at_surface = gained > 0 ? Sqrt(Max(1 - gained / (approach * approach), 0.0)) : 1;
    const double impulse = approach * (1 + restitution * at_surface);
    const Vec3d sliding = relative + normal * approach;
    const Vec3d braking = DirectionOr(sliding, {}) * Min(friction * impulse, Length(sliding));
    velocity_ += normal * impulse - braking;
    grip_ += friction * impulse;
    if (!(seconds_ > 0)) return;
    // It flies on for the rest of the step, or a stream would leave the surface in bands.
    const double rest = Min(2 * depth / (approach * (1 + at_surface)), seconds_);
    const double lost = Dot(acceleration_, normal) * rest;
    const double rise = (restitution * at_surface * approach + lost / 2) * rest;
    end_ += braking * (-rest * (1 + at_surface) / 2);
    if (restitution == 0 || rise <= 0) return;
    end_ += normal * rise;
    velocity_ += normal * lost;
  }

  Vec3d start_, end_, velocity_;
  double radius_;
  ContactMaterial material_;
  Vec3d acceleration_ = {};
  double seconds_ = 0;
  double grip_ = 0;
  Impact hardest_;
};

}  // namespace spindrift
