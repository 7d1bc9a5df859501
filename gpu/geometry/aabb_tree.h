// Builds bounding-volume hierarchies on the host.
#pragma once

#include <span>
#include <vector>

#include <absl/functional/function_ref.h>

#include "gpu/geometry/bvh.h"

namespace spindrift {

// Builds the topology of a BVH over items with these centres, by median splits. The nodes' bounds
// are left empty. `order` is filled with the items' indices, and each leaf is a range of it.
std::vector<BvhNode> SplitAtMedians(std::span<const Vec3d> centres, std::vector<int32_t>& order);

// A static tree of axis-aligned bounding boxes (AABBs), for finding those near a query box.
class AabbTree {
 public:
  explicit AabbTree(std::vector<Bounds> boxes);

  // Calls `visit` with the index of each box that is within `margin` of `box` on every axis. The
  // order of the calls is unspecified.
  void ForEachNear(const Bounds& box, double margin, absl::FunctionRef<void(int32_t)> visit) const;

 private:
  std::vector<Bounds> boxes_;
  std::vector<int32_t> order_;
  std::vector<BvhNode> nodes_;
};

}  // namespace spindrift
