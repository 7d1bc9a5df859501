// An AABB tree over the colliders. It yields those near a query in the order of their indices,
// because results depend on that order.
#pragma once

#include "gpu/device/view.h"
#include "gpu/geometry/bounds.h"

namespace spindrift {

// Nodes are stored in depth-first order, so a search needs no stack. Each leaf is one collider.
struct ColliderNode {
  Bounds bounds;
  // The lowest and highest indices of the colliders in this node's subtree.
  int32_t min_index = 0;
  int32_t max_index = 0;
  // The first node after this node's subtree.
  int32_t end = 0;
};

// Returns the lowest collider index above `after` whose bounds satisfy `is_near`, or `count` if
// there is none.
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
