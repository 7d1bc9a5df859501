// Builds bounding-volume hierarchies on the host.
#pragma once

#include <span>
#include <vector>

#include <absl/functional/function_ref.h>

#include "gpu/geometry/bvh.h"

namespace spindrift {

// A tree over things with these centres, split at medians, whose nodes have no bounds yet. Leaves
// index `order`, which is filled with the things' numbers.
std::vector<BvhNode> SplitAtMedians(std::span<const Vec3d> centres, std::vector<int32_t>& order);

// Finds the boxes that are near another.
class AabbTree {
 public:
  explicit AabbTree(std::vector<Bounds> boxes);

  // With the number of each box that is within `reach` of `box` on every axis, in no order.
  void ForEachNear(const Bounds& box, double reach, absl::FunctionRef<void(int32_t)> visit) const;

 private:
  std::vector<Bounds> boxes_;
  std::vector<int32_t> order_;
  std::vector<BvhNode> nodes_;
};

}  // namespace spindrift
