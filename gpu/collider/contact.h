// Stops a particle's path at the colliders, however fast either moves.
//
// Each test is made on the path relative to the collider: from the particle's start, carried along
// with the collider to the end of the step, to its own end. A path is accepted only once it is
// known to cross nothing, so a particle never changes sides.
#pragma once

#include "gpu/collider/placed_collider.h"

namespace spindrift {

class Sweep {
 public:
  // `radius` is how far the particle's centre is kept from surfaces. It may not exceed the reach of
  // the meshes' distance fields.
  SD_INLINE Sweep(const Vec3d& start, const Vec3d& end, const Vec3d& velocity, double radius,
                  const ContactMaterial& material)
      : start_(start), end_(end), velocity_(velocity), radius_(radius), material_(material) {}

  SD_INLINE const Vec3d& end() const { return end_; }
  SD_INLINE const Vec3d& velocity() const { return velocity_; }

  // For a particle in free flight, whose end is past the surface only because the step ran on. It
  // then bounces with the speed that it had at the surface, and friction holds its place too.
  SD_INLINE void AllowFor(const Vec3d& acceleration, double seconds) {
    acceleration_ = acceleration;
    seconds_ = seconds;
  }

  SD_INLINE void Resolve(const ColliderView& view) {
    // A corner takes a round for each wall. A particle that is still pushed about after these is
    // squeezed: in the last round it only has to stay on its side, and stays put where it cannot.
    constexpr int kRounds = 6;
    bool pushed = true;
    for (int round = 0; pushed && round <= kRounds; ++round) {
      const bool last = round == kRounds;
      pushed = false;
      for (int32_t i = 0; i < view.count; ++i) {
        const PlacedCollider& collider = view.colliders[i];
        const double radius = last ? radius_ / 512 : radius_;
        const double range = Length(end_ - start_) + radius;
        if (collider.swept.DistanceSquared(start_) > range * range) continue;
        const Vec3d from = collider.start.to_local(start_);
        const Surface obstacle = FindObstacle(collider, from, radius);
        if (obstacle.distance >= radius * kTouching) continue;
        pushed = true;
        if (last) {
          end_ = collider.end.to_world(from);
          velocity_ = collider.VelocityAt(from);
        } else {
          end_ += obstacle.normal * (radius - obstacle.distance);
          Rebound(collider, obstacle.normal, radius - obstacle.distance);
        }
      }
    }
  }

 private:
  // Leaves room for rounding, so that a particle just pushed out is not found in contact again.
  static constexpr double kTouching = 0.999;

  // The plane that the path's end must be moved in front of, with the end's distance from it.
  SD_INLINE Surface FindObstacle(const PlacedCollider& collider, const Vec3d& from,
                                 double radius) const {
    const Pose& pose = collider.end;
    const Vec3d to = pose.to_local(end_);
    if (collider.is_mesh) {
      const Surface local = MeshObstacle(collider.field, from, to, radius / pose.least_scale);
      return pose.ToWorld(local);
    }
    if (collider.is_container && collider.primitive.OutermostFace(from).distance <= 0) {
      // The inside is convex, so a path that ends there never left.
      const Surface face = collider.primitive.OutermostFace(to);
      return pose.ToWorld({-face.distance, -face.normal});
    }
    return SolidObstacle(collider.primitive, pose, pose.to_world(from), radius);
  }

  // A convex solid lies behind the tangent plane at its nearest point, so the path is free as far
  // as that plane. Advancing from plane to plane converges on the first touch.
  SD_INLINE Surface SolidObstacle(const Primitive& solid, const Pose& pose, Vec3d point,
                                  double radius) const {
    for (int advance = 0;; ++advance) {
      const Surface plane = pose.ToWorld(solid.Nearest(pose.to_local(point)));
      const double at_end = plane.distance + Dot(end_ - point, plane.normal);
      if (at_end >= radius * kTouching || plane.distance <= radius * 1.01 || advance == 16) {
        return {at_end, plane.normal};
      }
      point += (end_ - point) * ((plane.distance - radius) / (plane.distance - at_end));
    }
  }

  static SD_INLINE Surface MeshObstacle(const DistanceField& field, const Vec3d& from,
                                        const Vec3d& to, double radius) {
    Surface nearest{radius, {0, 1, 0}};
    field.Search(
        field.CellAt(to),
        [&](const Bounds& bounds) SD_LAMBDA {
          const double squared = bounds.DistanceSquared(to);
          return squared < nearest.distance * nearest.distance ? squared : kFar;
        },
        [&](int32_t i) SD_LAMBDA {
          const Vec3d away = to - field.bvh.triangles[i].Closest(to);
          if (Dot(away, away) >= nearest.distance * nearest.distance) return;
          nearest = {Length(away), DirectionOr(away, DirectionOr(from - to, {0, 1, 0}))};
        });
    // A path that is shorter than the way to the nearest triangle crosses none.
    if (Length(to - from) < nearest.distance * kTouching) return nearest;
    if (const int32_t crossed = field.bvh.FirstCrossed(from, to); crossed >= 0) {
      const Triangle& triangle = field.bvh.triangles[crossed];
      Vec3d normal = DirectionOr(triangle.Normal(), {0, 1, 0});
      if (Dot(to - from, normal) > 0) normal = -normal;
      return {Dot(to - triangle.a, normal), normal};
    }
    return nearest;
  }

  // Newton's restitution and Coulomb's friction, on the velocity relative to the collider.
  SD_INLINE void Rebound(const PlacedCollider& collider, const Vec3d& normal, double depth) {
    const Vec3d relative = velocity_ - collider.VelocityAt(collider.end.to_local(end_));
    const double approach = -Dot(relative, normal);
    if (approach <= 0) return;
    const double restitution = Max(material_.restitution, collider.material.restitution);
    const double friction = Sqrt(material_.friction * collider.material.friction);
    // v² = u² + 2 · a · depth gives u / v.
    const double gained = -2 * Dot(acceleration_, normal) * depth;
    const double at_surface = gained > 0 ? Sqrt(Max(1 - gained / (approach * approach), 0.0)) : 1;
    const double impulse = approach * (1 + restitution * at_surface);
    const Vec3d sliding = relative + normal * approach;
    const Vec3d braking = DirectionOr(sliding, {}) * Min(friction * impulse, Length(sliding));
    velocity_ += normal * impulse - braking;
    if (seconds_ > 0) end_ += braking * (-seconds_ / 2);
  }

  Vec3d start_, end_, velocity_;
  double radius_;
  ContactMaterial material_;
  Vec3d acceleration_ = {};
  double seconds_ = 0;
};

}  // namespace spindrift
