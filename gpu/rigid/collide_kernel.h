// The narrow phase: brings each pair's manifolds up to date.
#pragma once

#include "gpu/rigid/pair_kernels.h"

namespace spindrift {

struct CollidePairs {
  struct Workspace : ColliderPatches::Workspace {
    Manifold fresh[kMaxPatches];
  };

  BodyView view;
  ColliderView colliders;
  In<Bounds> swept;
  // Sorted PairKeys of bodies that pass through each other.
  In<uint64_t> excluded;
  int32_t excluded_count;
  double seconds;
  // See BoundProxies.
  double fall;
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
    const bool is_near = collider != nullptr ? MayMeet(swept[key.first()], *collider)
                                             : BoxesMeet(swept[key.first()], swept[key.second()]);
    if (!is_near || a.inverse_mass + b.inverse_mass == 0 ||
        (collider == nullptr && Ignore(first.body, second.body)))
      return pairs.used.Set(i, 0);
    const bool is_on_the_move = collider != nullptr && collider->moves;
    if (a.is_still != 0 && b.is_still != 0 && !is_on_the_move) return;

    const ConvexPiece& own = view.pieces[first.piece];
    const ConvexPiece& other = view.pieces[second.piece];
    const Vec3d motion = Cast<double>(a.velocity.linear - b.velocity.linear) * seconds;
    const double slack = Min(SlackOf(own), SlackOf(other));
    const double swing = SwingOf(own, a, seconds) + SwingOf(other, b, seconds);
    const Standing now(a, b);
    // The lowest point of what is round moves as it turns.
    const bool may_last = !is_on_the_move && !own.convex.is_round() && !other.convex.is_round() &&
                          Length(motion) + swing < slack;
    if (may_last && pairs.used[i] > 0 &&
        Lasts(pairs.manifolds[pairs.firsts[i]], now, own.reach, slack))
      return;

    // Of two that fly together, one may be stopped.
    const double together =
        Min(Length(Cast<double>(a.velocity.linear)), Length(Cast<double>(b.velocity.linear)));
    const double margin = slack + fall + swing + Min(together * seconds, 12 * slack);
    Patch* patches = workspace.patches;
    int count = 0;
    if (collider != nullptr) {
      const Convex piece = view.Place(first);
      count = ColliderPatches(piece, *collider, motion, seconds, slack, margin, workspace).Find();
    } else {
      MeetConvex(view.Place(first), view.Place(second), motion, slack, margin, patches[0],
                 workspace.finding);
      count = patches[0].count > 0 ? 1 : 0;
    }
    Manifold* fresh = workspace.fresh;
    for (int n = 0; n < count; ++n) {
      if (collider != nullptr && collider->response.sticks()) Widen(own.inner / 2, patches[n]);
      fresh[n] = Describe(patches[n], a, b, now);
      fresh[n].collider = collider != nullptr ? collider->number : -1;
      if (may_last && patches[n].shift == Vec3d{}) fresh[n].flags |= Manifold::kLasts;
    }
    for (int32_t n = 0; n < pairs.used[i] && count > 0; ++n)
      Inherit(pairs.manifolds[pairs.firsts[i] + n], fresh, count);
    for (int n = 0; n < count; ++n) pairs.manifolds.Set(pairs.firsts[i] + n, fresh[n]);
    pairs.used.Set(i, count);
  }

 private:
  SD_INLINE bool Ignore(int32_t a, int32_t b) const {
    if ((view.materials[view.bodies[a].object].ignores &
         view.materials[view.bodies[b].object].bits) != 0)
      return true;
    const uint64_t key = PairKey::Of(a, b).bits;
    const int32_t found = LowerBound(excluded, excluded_count, key);
    return found < excluded_count && excluded[found] == key;
  }

  // What sticks by one or two points could still roll.
  static SD_INLINE void Widen(double radius, Patch& patch) {
    if (patch.count > 2) return;
    const Vec3d along = patch.count == 2 ? patch.points[1].place - patch.points[0].place
                                         : Axis(Abs(patch.normal.x) < 0.7 ? 0 : 1);
    const Vec3d across = DirectionOr(Cross(patch.normal, along), {}) * radius;
    if (patch.count == 1) {
      patch.points[1] = patch.points[0];
      patch.points[0].place += Cross(across, patch.normal);
      patch.points[1].place += Cross(patch.normal, across);
    }
    for (int i = 0; i < 2; ++i) {
      patch.points[2 + i] = patch.points[i];
      patch.points[i].place += across;
      patch.points[2 + i].place += -across;
    }
    patch.count = 4;
  }

  static SD_INLINE bool Lasts(const Manifold& manifold, const Standing& now, double reach,
                              double slack) {
    const Quaternion<float> rotation = now.rotation.After(manifold.rotation.Inverse());
    return (manifold.flags & Manifold::kLasts) != 0 &&
           Length(now.offset - manifold.offset) +
                   2 * reach * Length(Vec3d{rotation.x, rotation.y, rotation.z}) <
               slack / 4;
  }

  static SD_INLINE Manifold Describe(const Patch& patch, const Body& a, const Body& b,
                                     const Standing& now) {
    const Vec3f normal = Cast<float>(patch.normal);
    Manifold manifold{.offset = now.offset,
                      .rotation = now.rotation,
                      .normal = b.rotation.Inverse()(normal),
                      .shift = Cast<float>(patch.shift),
                      .count = patch.count};
    const Patch::Point* points = patch.points;
    for (int i = 0; i < patch.count; ++i) {
      const float speed = Dot(points[i].carried, normal);
      manifold.points[i] = {a.rotation.Inverse()(Cast<float>(points[i].place - a.position)),
                            static_cast<float>(points[i].gap), speed};
      manifold.carried += (points[i].carried - normal * speed) / static_cast<float>(patch.count);
    }
    if (patch.count == 1) return manifold;
    const Vec3f span = Cast<float>(points[1].place - points[0].place);
    manifold.carried_spin =
        Dot(Cross(span, points[1].carried - points[0].carried), normal) / Dot(span, span);
    return manifold;
  }

  // An old manifold's forces go to the nearest points of the new one that is most like it.
  static SD_INLINE void Inherit(const Manifold& old, Manifold* fresh, int count) {
    Manifold* heir = fresh;
    for (int n = 0; n < count; ++n) {
      fresh[n].flags |= old.flags & (Manifold::kDropped | Manifold::kHasTouched);
      if (Dot(fresh[n].normal, old.normal) > Dot(heir->normal, old.normal)) heir = fresh + n;
    }
    if (Dot(heir->normal, old.normal) < 0.9F) return;
    heir->grip += old.grip;
    heir->torque += old.torque;
    for (int i = 0; i < old.count; ++i) {
      const auto distance = [&](int n) SD_LAMBDA {
        const Vec3f apart = heir->points[n].arm - old.points[i].arm;
        return Dot(apart, apart);
      };
      int nearest = 0;
      for (int n = 1; n < heir->count; ++n) nearest = distance(n) < distance(nearest) ? n : nearest;
      heir->points[nearest].force += old.points[i].force;
    }
  }
};

}  // namespace spindrift
