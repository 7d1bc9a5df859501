// An implicit AABB tree, or linear BVH, with no pointers. The leaves are in Morton order, and node
// n has the four children from 4 · n + 1. It is built by one sort, and one launch for each level.
#pragma once

#include "gpu/device/kernel.h"
#include "gpu/geometry/bounds.h"

namespace spindrift {

SD_INLINE bool BoxesOverlap(const Bounds& a, const Bounds& b) {
  return Largest(Max(a.min - b.max, b.min - a.max)) <= 0;
}
SD_INLINE Bounds Padded(const Bounds& box, double pad) {
  return {box.min - Vec3d{pad, pad, pad}, box.max + Vec3d{pad, pad, pad}};
}
SD_INLINE Bounds SweptBy(const Bounds& box, const Vec3d& motion) {
  return {box.min + Min(motion, Vec3d{}), box.max + Max(motion, Vec3d{})};
}

struct BoxTree {
  In<Bounds> nodes;
  // Each leaf's item.
  In<int32_t> items;
  int32_t first_leaf = 0;

  static int32_t FirstLeafFor(int32_t count) {
    int32_t first = 0;
    while (3 * first + 1 < count) first = 4 * first + 1;
    return first;
  }

  // Calls visit(item) for each item whose box passes `overlaps`. That test must reject an empty
  // box.
  template <class Test, class Visit>
  SD_INLINE void Search(const Test& overlaps, const Visit& visit) const {
    for (int32_t node = 0;; ++node) {
      while (overlaps(nodes[node])) {
        if (node >= first_leaf) {
          visit(items[node - first_leaf]);
          break;
        }
        node = 4 * node + 1;
      }
      while (node > 0 && node % 4 == 0) node = node / 4 - 1;
      if (node == 0) return;
    }
  }
};

// Gives each box the Morton key of its centre.
struct KeyBoxCentres {
  In<Bounds> boxes;
  double cells_per_metre;
  Out<uint64_t> keys;
  Out<int32_t> items;

  SD_INLINE void operator()(int32_t i) const {
    uint64_t key = 0;
    for (int axis = 0; axis < 3; ++axis) {
      // The origin's cell is far from a power of two, where the Morton curve would cut a scene
      // round the origin into eight.
      constexpr int64_t kOrigin = 0xAAAAA;
      const auto cell = static_cast<uint64_t>(Clamp<int64_t>(
          RoundToInt(boxes[i].centre()[axis] * cells_per_metre) + kOrigin, 0, (1 << 21) - 1));
      for (int bit = 0; bit < 21; ++bit) key |= (cell >> bit & 1) << (3 * bit + axis);
    }
    keys.Set(i, key);
    items.Set(i, i);
  }
};

// Fits the boxes of one level of the tree. Launch it on each level, from the leaves up.
struct FitNodes {
  In<Bounds> boxes;
  In<int32_t> items;
  int32_t count, first_leaf;
  Out<Bounds> nodes;

  SD_INLINE void operator()(int32_t node) const {
    Bounds box;
    if (node < first_leaf) {
      for (int child = 1; child <= 4; ++child) box.Include(nodes[4 * node + child]);
    } else if (node - first_leaf < count) {
      box = boxes[items[node - first_leaf]];
    }
    nodes.Set(node, box);
  }
};

}  // namespace spindrift
