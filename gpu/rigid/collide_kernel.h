// The narrow phase, which updates each pair's manifolds. Contacts are speculative: they are made
// before the pieces touch, wherever they may touch within the step.
#pragma once

#include "gpu/model/tuning/rigid.h"
#include "gpu/rigid/pair_kernels.h"

namespace spindrift {

struct CollidePairs {
  struct Workspace : ColliderPatches::Workspace {
    Manifold manifolds[kMaxPatches];
  };

  BodyView view;
  ColliderView colliders;
  In<Bounds> swept;
  // The sorted PairKeys of the pairs of bodies that do not collide.
  In<uint64_t> excluded;
  int32_t excluded_count;
  double seconds;
  // See BoundProxies::max_fall.
  double max_fall;
  PairView pairs;

  SD_INLINE void operator()(int32_t i, Workspace& workspace) const {
    const PairKey key = {pairs.keys[i]};
    const PlacedCollider* collider =
        key.has_collider() ? &colliders.colliders[key.second()] : nullptr;
    const Proxy first = view.proxies[key.first()];
    const Proxy second =
        collider != nullptr ? Proxy{view.count, first.piece} : view.proxies[key.second()];
    const Body& a = view.bodies[first.body];
    const Body& b = view.bodies[second.body];
    const bool is_near = collider != nullptr
                             ? MayTouchCollider(swept[key.first()], *collider)
                             : BoxesOverlap(swept[key.first()], swept[key.second()]);
    if (!is_near || a.inverse_mass + b.inverse_mass == 0 ||
        (collider == nullptr && IsFiltered(first.body, second.body)))
      return pairs.used.Set(i, 0);
    const bool collider_moves = collider != nullptr && collider->moves;
    if (a.is_still != 0 && b.is_still != 0 && !collider_moves) return;

    const ConvexPiece& piece_a = view.pieces[first.piece];
    const ConvexPiece& piece_b = view.pieces[second.piece];
    const Vec3d motion = Cast<double>(a.velocity.linear - b.velocity.linear) * seconds;
    const double base_margin = Min(BaseMarginOf(piece_a), BaseMarginOf(piece_b));
    const double rotational_travel =
        RotationalTravelOf(piece_a, a, seconds) + RotationalTravelOf(piece_b, b, seconds);
    const RelativePose pose(a, b);
    // The contact point of a round piece moves over its surface as it rotates, so its manifold
    // cannot be reused.
    const bool is_reusable = !collider_moves && !piece_a.convex.is_round() &&
                             !piece_b.convex.is_round() &&
                             Length(motion) + rotational_travel < base_margin;
    if (is_reusable && pairs.used[i] > 0 &&
        CanReuse(pairs.manifolds[pairs.firsts[i]], pose, piece_a.outer_radius, base_margin))
      return;

    // Two bodies that fly together need a margin too, because one of them may be stopped.
    const double common_speed =
        Min(Length(Cast<double>(a.velocity.linear)), Length(Cast<double>(b.velocity.linear)));
    const double margin = base_margin + max_fall + rotational_travel +
                          Min(common_speed * seconds, kMaxCommonMotionMargin * base_margin);
    ContactPatch* patches = workspace.patches;
    int count = 0;
    if (collider != nullptr) {
      const Convex piece = view.Place(first);
      count =
          ColliderPatches(piece, *collider, motion, seconds, base_margin, margin, workspace).Find();
    } else {
      CollideConvex(view.Place(first), view.Place(second), motion, base_margin, margin, patches[0],
                    workspace.scratch);
      count = patches[0].count > 0 ? 1 : 0;
    }
    Manifold* manifolds = workspace.manifolds;
    for (int n = 0; n < count; ++n) {
      if (collider != nullptr && collider->response.sticks())
        WidenStickyPatch(piece_a.inner_radius * kStickyPatchRadius, patches[n]);
      manifolds[n] = MakeManifold(patches[n], a, b, pose);
      manifolds[n].collider = collider != nullptr ? collider->model_index : Manifold::kNoCollider;
      if (is_reusable && patches[n].impact_offset == Vec3d{})
        manifolds[n].flags |= Manifold::kReusable;
    }
    for (int32_t n = 0; n < pairs.used[i] && count > 0; ++n)
      TransferForces(pairs.manifolds[pairs.firsts[i] + n], manifolds, count);
    for (int n = 0; n < count; ++n) pairs.manifolds.Set(pairs.firsts[i] + n, manifolds[n]);
    pairs.used.Set(i, count);
  }

 private:
  SD_INLINE bool IsFiltered(int32_t a, int32_t b) const {
    if ((view.materials[view.bodies[a].object].ignores &
         view.materials[view.bodies[b].object].bits) != 0)
      return true;
    const uint64_t key = PairKey::Of(a, b).bits;
    const int32_t found = LowerBound(excluded, excluded_count, key);
    return found < excluded_count && excluded[found] == key;
  }

  // A body that sticks by one or two points could still roll, so this widens such a patch to four.
  static SD_INLINE void WidenStickyPatch(double radius, ContactPatch& patch) {
    if (patch.count > 2) return;
    const Vec3d along = patch.count == 2 ? patch.points[1].position - patch.points[0].position
                                         : Axis(Abs(patch.normal.x) < 0.7 ? 0 : 1);
    const Vec3d across = DirectionOr(Cross(patch.normal, along), {}) * radius;
    if (patch.count == 1) {
      patch.points[1] = patch.points[0];
      patch.points[0].position += Cross(across, patch.normal);
      patch.points[1].position += Cross(patch.normal, across);
    }
    for (int i = 0; i < 2; ++i) {
      patch.points[2 + i] = patch.points[i];
      patch.points[i].position += across;
      patch.points[2 + i].position += -across;
    }
    patch.count = 4;
  }

  static SD_INLINE bool CanReuse(const Manifold& manifold, const RelativePose& pose,
                                 double outer_radius, double base_margin) {
    const Quaternion<float> rotation = pose.rotation.After(manifold.rotation.Inverse());
    return (manifold.flags & Manifold::kReusable) != 0 &&
           Length(pose.offset - manifold.offset) +
                   2 * outer_radius * Length(Vec3d{rotation.x, rotation.y, rotation.z}) <
               base_margin * kManifoldReuseDistance;
  }

  static SD_INLINE Manifold MakeManifold(const ContactPatch& patch, const Body& a, const Body& b,
                                         const RelativePose& pose) {
    const Vec3f normal = Cast<float>(patch.normal);
    Manifold manifold{.offset = pose.offset,
                      .rotation = pose.rotation,
                      .normal = b.rotation.Inverse()(normal),
                      .impact_offset = Cast<float>(patch.impact_offset),
                      .count = patch.count};
    const ContactPatch::Point* points = patch.points;
    for (int i = 0; i < patch.count; ++i) {
      const float speed = Dot(points[i].collider_velocity, normal);
      manifold.points[i] = {a.rotation.Inverse()(Cast<float>(points[i].position - a.position)),
                            static_cast<float>(points[i].gap), speed};
      manifold.collider_velocity +=
          (points[i].collider_velocity - normal * speed) / static_cast<float>(patch.count);
    }
    if (patch.count == 1) return manifold;
    const Vec3f span = Cast<float>(points[1].position - points[0].position);
    manifold.collider_spin =
        Dot(Cross(span, points[1].collider_velocity - points[0].collider_velocity), normal) /
        Dot(span, span);
    return manifold;
  }

  // Warm starting: gives an old manifold's forces to the nearest points of the new manifold whose
  // normal is most like its own.
  static SD_INLINE void TransferForces(const Manifold& old, Manifold* manifolds, int count) {
    Manifold* match = manifolds;
    for (int n = 0; n < count; ++n) {
      manifolds[n].flags |= old.flags & (Manifold::kDropped | Manifold::kHasTouched);
      if (Dot(manifolds[n].normal, old.normal) > Dot(match->normal, old.normal))
        match = manifolds + n;
    }
    if (Dot(match->normal, old.normal) < kWarmStartCosine) return;
    match->friction_force += old.friction_force;
    match->friction_torque += old.friction_torque;
    for (int i = 0; i < old.count; ++i) {
      const auto distance = [&](int n) SD_LAMBDA {
        const Vec3f apart = match->points[n].arm - old.points[i].arm;
        return Dot(apart, apart);
      };
      int nearest = 0;
      for (int n = 1; n < match->count; ++n)
        nearest = distance(n) < distance(nearest) ? n : nearest;
      match->points[nearest].force += old.points[i].force;
    }
  }
};

}  // namespace spindrift
