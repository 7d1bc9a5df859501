#include "gpu/geometry/aabb_tree.h"

#include <algorithm>
#include <numeric>

#include "gpu/device/interrupt.h"

namespace spindrift {
namespace {

// The most items in a leaf.
constexpr int32_t kLeafSize = 4;

}  // namespace

std::vector<BvhNode> SplitAtMedians(std::span<const Vec3d> centres, std::vector<int32_t>& order) {
  order.resize(centres.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<BvhNode> nodes;
  nodes.push_back({.count = static_cast<int32_t>(centres.size())});
  for (size_t index = 0; index < nodes.size(); ++index) {
    PollInterrupt();
    const auto [bounds, first, count] = nodes[index];
    const auto begin = order.begin() + first;
    if (count <= kLeafSize) {
      // The leaf is sorted because nth_element leaves an order that depends on the standard
      // library.
      std::sort(begin, begin + count);
      continue;
    }
    Bounds centre_bounds;
    std::for_each(begin, begin + count, [&](int32_t i) { centre_bounds.Include(centres[i]); });
    const Vec3d size = centre_bounds.size();
    const int axis = size.x == Largest(size) ? 0 : size.y == Largest(size) ? 1 : 2;
    const int32_t half = count / 2;
    std::nth_element(begin, begin + half, begin + count, [&](int32_t a, int32_t b) {
      return std::pair(centres[a][axis], a) < std::pair(centres[b][axis], b);
    });
    nodes[index] = {.first = static_cast<int32_t>(nodes.size())};
    nodes.push_back({.first = first, .count = half});
    nodes.push_back({.first = first + half, .count = count - half});
  }

  return nodes;
}

AabbTree::AabbTree(std::vector<Bounds> boxes) : boxes_(std::move(boxes)) {
  if (boxes_.empty()) return;
  std::vector<Vec3d> centres(boxes_.size());
  std::ranges::transform(boxes_, centres.begin(), &Bounds::centre);
  nodes_ = SplitAtMedians(centres, order_);
  for (auto node = nodes_.rbegin(); node != nodes_.rend(); ++node) {
    for (int32_t i = 0; i < node->count; ++i) node->bounds.Include(boxes_[order_[node->first + i]]);
    for (int32_t child = 0; child < 2 && node->count == 0; ++child)
      node->bounds.Include(nodes_[node->first + child].bounds);
  }
}

void AabbTree::ForEachNear(const Bounds& box, double margin,
                           absl::FunctionRef<void(int32_t)> visit) const {
  if (boxes_.empty()) return;
  const auto is_near = [&](const Bounds& other) {
    return Largest(Max(other.min - box.max, box.min - other.max)) <= margin;
  };
  Bvh{{nodes_.data()}}.Search([&](const Bounds& bounds) { return is_near(bounds) ? 0 : kFar; },
                              [&](int32_t i) {
                                if (is_near(boxes_[order_[i]])) visit(order_[i]);
                              });
}

}  // namespace spindrift
