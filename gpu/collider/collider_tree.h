// Finds the colliders near a place in the order of their indices, on which results depend.
#pragma once

#include "gpu/device/view.h"
#include "gpu/geometry/bounds.h"

namespace spindrift {

// Nodes are in depth-first order, so a search needs no stack. A leaf is one collider.
struct ColliderNode {
  Bounds bounds;
  // Of the colliders below it.
  int32_t min_index = 0;
  int32_t max_index = 0;
  // The first node that is not below it.
  int32_t end = 0;
};

// The lowest index above `after` whose bounds are near, or else `count`.
template <class IsNear>
SD_INLINE int32_t NextNearCollider(In<ColliderNode> tree, int32_t after, int32_t count,
                                   const IsNear& is_near) {
  int32_t next = count;
  for (int32_t n = 0; n < tree[0].end;) {
    const ColliderNode& node = tree[n];
    if (node.max_index <= after || node.min_index >= next || !is_near(node.bounds)) {
      n = node.end;
      continue;
    }
    if (node.min_index == node.max_index) next = node.min_index;
    ++n;
  }
  return next;
}

}  // namespace spindrift
