// The kernels of the broad phase. Each proxy has a fat AABB, and its pairs are searched for again
// only when it leaves that box. The list therefore holds more pairs than are needed, but the extra
// ones change no result.
#pragma once

#include "gpu/collider/placed_collider.h"
#include "gpu/model/tuning/rigid.h"
#include "gpu/rigid/collider_patches.h"
#include "gpu/rigid/manifold.h"

namespace spindrift {

// How far a piece's surface may move in a step through the body's rotation. It is never more than
// the diameter.
SD_INLINE double RotationalTravelOf(const ConvexPiece& piece, const Body& body, double seconds) {
  const double outer_radius =
      piece.convex.is_ball() ? Length(piece.convex.centre()) : piece.outer_radius;
  return outer_radius * Min(Length(Cast<double>(body.velocity.angular)) * seconds, 2.0);
}

SD_INLINE bool MayTouchCollider(const Bounds& box, const PlacedCollider& collider) {
  if (!BoxesOverlap(box, collider.swept)) return false;
  if (collider.is_mesh || collider.moves) return true;
  const bool is_plane = collider.primitive.kind == Primitive::Kind::kHalfSpace;
  if (!is_plane && !collider.is_container) return true;
  int inside = 0;
  for (int i = 0; i < 8; ++i) {
    const Vec3d corner = collider.start.to_local(box.Corner(i));
    inside += collider.primitive.OutermostFace(corner).distance < 0 ? 1 : 0;
  }
  return !(collider.is_container && inside == 8) && !(is_plane && inside == 0);
}

// Updates each proxy's swept AABB and fat AABB. The tally's sum counts the proxies that have left
// their fat AABBs.
struct BoundProxies {
  BodyView view;
  double seconds;
  // An upper bound on how far a body falls from rest in the step.
  double max_fall;
  bool are_proxies_new;
  Out<Bounds> swept, fat_boxes;
  Out<int32_t> has_moved;

  SD_INLINE Tally operator()(int32_t i) const {
    const Proxy proxy = view.proxies[i];
    const Body& body = view.bodies[proxy.body];
    const ConvexPiece& piece = view.pieces[proxy.piece];
    const Vec3d motion = Cast<double>(body.velocity.linear) * seconds;
    const Bounds box =
        SweptBy(Padded(BoundsOf(view.Place(proxy)),
                       BaseMarginOf(piece) + max_fall + RotationalTravelOf(piece, body, seconds)),
                motion);
    swept.Set(i, box);
    const bool has_left = are_proxies_new ||
                          Smallest(Min(box.min - fat_boxes[i].min, fat_boxes[i].max - box.max)) < 0;
    has_moved.Set(i, has_left ? 1 : 0);
    if (!has_left) return {};
    fat_boxes.Set(i, SweptBy(Padded(box, BaseMarginOf(piece)), motion * kFatBoxSteps));
    return {1};
  }
};

// How many manifolds a pair can have.
SD_INLINE int32_t ManifoldCapacityOf(PairKey key, const ColliderView& colliders) {
  if (!key.has_collider()) return 1;
  const PlacedCollider& collider = colliders.colliders[key.second()];
  return collider.is_mesh || collider.is_container ? kMaxPatches : 1;
}

// Lists each proxy's pairs. A pair comes from the last list if neither proxy has left its fat AABB,
// and otherwise from the tree. Pairs beyond `capacity` are counted but not written. The tally's sum
// counts the pairs, and its second sum the manifolds that they can have.
struct FindPairs {
  BodyView view;
  BoxTree tree;
  In<Bounds> fat_boxes;
  In<int32_t> has_moved;
  ColliderView colliders;
  In<uint64_t> old_keys;
  int32_t old_count;
  int64_t capacity;
  Out<int64_t> count;
  Out<uint64_t> keys;
  Out<int32_t> values;

  SD_INLINE Tally operator()(int32_t i) const {
    Tally tally;
    constexpr int kBatch = 32;
    uint64_t batch[kBatch];
    int size = 0;
    const auto flush = [&]() SD_LAMBDA {
      const int64_t first = AtomicAdd(count, 0, size);
      for (int n = 0; n < size && first + n < capacity; ++n) {
        keys.Set(first + n, batch[n]);
        values.Set(first + n, 0);
      }
      size = 0;
    };
    const auto add = [&](PairKey key) SD_LAMBDA {
      ++tally.sum;
      tally.second_sum += ManifoldCapacityOf(key, colliders);
      batch[size++] = key.bits;
      if (size == kBatch) flush();
    };
    const Bounds fat_box = fat_boxes[i];
    if (has_moved[i] != 0) {
      tree.Search(
          [&](const Bounds& box) SD_LAMBDA { return BoxesOverlap(box, fat_box); },
          [&](int32_t j) SD_LAMBDA {
            if (view.proxies[j].body != view.proxies[i].body && (j > i || has_moved[j] == 0))
              add(PairKey::Of(Min(i, j), Max(i, j)));
          });
    } else {
      for (int32_t n = LowerBound(old_keys, old_count, PairKey::Of(i, 0).bits); n < old_count;
           ++n) {
        const PairKey key = {old_keys[n]};
        if (key.first() != i || key.has_collider()) break;
        if (has_moved[key.second()] == 0) add(key);
      }
    }
    colliders.ForEachNear([&](const Bounds& swept)
                              SD_LAMBDA { return BoxesOverlap(fat_box, swept); },
                          [&](int32_t n, const PlacedCollider& collider) SD_LAMBDA {
                            if (MayTouchCollider(fat_box, collider))
                              add(PairKey::Of(i, PairKey::kCollider | n));
                          });
    if (size > 0) flush();
    return tally;
  }
};

struct SizePairs {
  In<uint64_t> keys;
  ColliderView colliders;
  Out<int64_t> sizes;

  SD_INLINE void operator()(int32_t i) const {
    sizes.Set(i, ManifoldCapacityOf({keys[i]}, colliders));
  }
};

// Copies the manifolds of each pair that is in both lists.
struct CarryManifolds {
  PairView from, to;

  SD_INLINE void operator()(int32_t i) const {
    const int32_t found = LowerBound(from.keys, from.count, to.keys[i]);
    const bool is_known = found < from.count && from.keys[found] == to.keys[i];
    const int32_t count =
        is_known ? Min(from.used[found], static_cast<int32_t>(to.firsts[i + 1] - to.firsts[i])) : 0;
    to.used.Set(i, count);
    for (int32_t n = 0; n < count; ++n)
      to.manifolds.Set(to.firsts[i] + n, from.manifolds[from.firsts[found] + n]);
  }
};

struct CountManifolds {
  In<int32_t> used;
  Out<int64_t> counts;

  SD_INLINE void operator()(int32_t i) const { counts.Set(i, used[i]); }
};

struct SaveManifolds {
  PairView pairs;
  In<Proxy> proxies;
  In<BodyState> states;
  In<int64_t> offsets;
  Out<SavedManifold> saved;

  SD_INLINE void operator()(int32_t i) const {
    constexpr int32_t kCollider = SavedManifold::kCollider;
    const PairKey key = {pairs.keys[i]};
    for (int32_t n = 0; n < pairs.used[i]; ++n) {
      const Proxy a = proxies[key.first()];
      const Proxy b = key.has_collider() ? Proxy{kCollider, kCollider} : proxies[key.second()];
      saved.Set(offsets[i] + n,
                {{states[a.body].id, key.has_collider() ? kCollider : states[b.body].id},
                 {a.piece, b.piece},
                 pairs.manifolds[pairs.firsts[i] + n]});
    }
  }
};

}  // namespace spindrift
