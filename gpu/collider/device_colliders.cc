#include "gpu/collider/device_colliders.h"

#include "gpu/geometry/aabb_tree.h"
#include "gpu/model/tuning/collider.h"

namespace spindrift {
namespace {

// Flattens the subtree at nodes[node_index] into `tree`, with a leaf for each collider.
void AppendDepthFirst(const std::vector<BvhNode>& nodes, const std::vector<int32_t>& order,
                      int32_t node_index, std::vector<ColliderNode>& tree) {
  const auto size = [&] { return static_cast<int32_t>(tree.size()); };
  const BvhNode& node = nodes[node_index];
  const int32_t root = size();
  tree.emplace_back();
  for (int32_t i = node.first; i < node.first + node.count; ++i)
    tree.push_back({{}, order[i], order[i], size() + 1});
  for (int32_t child = 0; child < 2 && node.count == 0; ++child)
    AppendDepthFirst(nodes, order, node.first + child, tree);
  tree[root].end = size();
}

}  // namespace

DeviceColliders::DeviceColliders(Device& device, const std::vector<Collider>& colliders)
    : first_(colliders.data()), view_indices_(colliders.size()), placed_(device), tree_(device) {
  for (const Collider& collider : colliders) colliders_.push_back(&collider);
  std::ranges::stable_sort(colliders_, {}, [](const Collider* collider) {
    const Shape& shape = collider->shape();
    return std::pair(collider->container(),
                     !shape.motion().Changes(-kFar, kFar) && shape.deformation() == nullptr);
  });
  for (int32_t view_index = 0; const Collider* collider : colliders_) {
    view_indices_[collider - first_] = view_index++;
    view_.wall_count += collider->response().kills() ? 0 : 1;
    view_.only_bounces = view_.only_bounces && collider->response().only_bounces();
    const Mesh* mesh = collider->shape().mesh();
    if (mesh == nullptr) continue;
    meshes_.push_back({{device, *mesh},
                       {device, collider->field().cells},
                       {device, collider->field().triangle_indices}});
  }
}

void DeviceColliders::Place(double from, double to) {
  host_placed_.clear();
  view_.travel = 0;
  auto arrays = meshes_.begin();
  for (const Collider* collider : colliders_) {
    PlacedCollider& placed = host_placed_.emplace_back(PlaceCollider(*collider, from, to));
    placed.model_index = static_cast<int32_t>(collider - first_);
    view_.travel = Max(view_.travel, placed.travel);
    if (!placed.is_mesh) continue;
    if (const Deformation* deformation = collider->shape().deformation()) {
      if (const int key = deformation->SpanOf(from, to).key;
          std::exchange(arrays->key, key) != key) {
        arrays->mesh.SetKeys(*collider->shape().mesh(), deformation->TrianglesAt(key),
                             deformation->TrianglesAt(key + 1));
      }
    }
    placed.field.bvh = arrays->mesh.interior().bvh.AtFraction(placed.field.bvh.fraction);
    placed.closed = arrays->mesh.interior().closed;
    placed.field.cells = arrays->cells;
    placed.field.triangle_indices = arrays->triangle_indices;
    ++arrays;
  }
  placed_.Assign(host_placed_);
  view_.colliders = placed_;
  view_.count = static_cast<int32_t>(host_placed_.size());
  if (host_placed_.size() >= kMinCollidersForTree) FitTree();
}

void DeviceColliders::FitTree() {
  if (host_tree_.empty()) {
    std::vector<Vec3d> centres;
    centres.reserve(host_placed_.size());
    for (const PlacedCollider& placed : host_placed_) centres.push_back(placed.swept.centre());
    std::vector<int32_t> order;
    const std::vector<BvhNode> nodes = SplitAtMedians(centres, order);
    AppendDepthFirst(nodes, order, 0, host_tree_);
  }
  for (auto n = static_cast<int32_t>(host_tree_.size()) - 1; n >= 0; --n) {
    ColliderNode& node = host_tree_[n];
    if (node.end == n + 1) {
      node.bounds = host_placed_[node.min_index].swept;
      continue;
    }
    node = {{}, view_.count, 0, node.end};
    for (int32_t child = n + 1; child < node.end; child = host_tree_[child].end) {
      node.bounds.Include(host_tree_[child].bounds);
      node.min_index = Min(node.min_index, host_tree_[child].min_index);
      node.max_index = Max(node.max_index, host_tree_[child].max_index);
    }
  }
  tree_.Assign(host_tree_);
  view_.tree = tree_;
}

}  // namespace spindrift
