// A tree of boxes with no pointers: the leaves are in Morton order, and node n has the four
// children from 4 · n + 1. It is built by a sort and a launch for each level.
#pragma once

#include "gpu/device/kernel.h"
#include "gpu/geometry/bounds.h"

namespace spindrift {

SD_INLINE bool BoxesMeet(const Bounds& a, const Bounds& b) {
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

  // Calls visit(item) on each one whose box passes `meets`, which an empty box must not.
  template <class Meets, class Visit>
  SD_INLINE void Search(const Meets& meets, const Visit& visit) const {
    for (int32_t node = 0;; ++node) {
      while (meets(nodes[node])) {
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

struct KeyBoxes {
  In<Bounds> boxes;
  double per_metre;
  Out<uint64_t> keys;
  Out<int32_t> items;

  SD_INLINE void operator()(int32_t i) const {
    uint64_t key = 0;
    for (int axis = 0; axis < 3; ++axis) {
      // Away from a power of two, where the curve would cut a scene at the origin in eight.
      constexpr int64_t kOrigin = 0xAAAAA;
      const auto cell = static_cast<uint64_t>(Clamp<int64_t>(
          RoundToInt(boxes[i].centre()[axis] * per_metre) + kOrigin, 0, (1 << 21) - 1));
      for (int bit = 0; bit < 21; ++bit) key |= (cell >> bit & 1) << (3 * bit + axis);
    }
    keys.Set(i, key);
    items.Set(i, i);
  }
};

// For one level, from the leaves up.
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
