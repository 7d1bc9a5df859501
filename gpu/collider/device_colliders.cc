#include "gpu/collider/device_colliders.h"

namespace spindrift {

DeviceColliders::DeviceColliders(Device& device, const std::vector<Collider>& colliders)
    : placed_(device) {
  for (const Collider& collider : colliders) colliders_.push_back(&collider);
  std::ranges::stable_sort(colliders_, {}, [](const Collider* collider) {
    return std::pair(collider->container(), !collider->shape().motion().Changes(-kFar, kFar));
  });
  for (const Collider* collider : colliders_) {
    const Mesh* mesh = collider->shape().mesh();
    if (mesh == nullptr) continue;
    meshes_.push_back({{device, mesh->nodes()},
                       {device, mesh->triangles()},
                       {device, collider->field().cells},
                       {device, collider->field().listed}});
  }
}

void DeviceColliders::Place(double from, double to) {
  host_placed_.clear();
  view_.travel = 0;
  auto mesh = meshes_.cbegin();
  for (const Collider* collider : colliders_) {
    PlacedCollider& placed = host_placed_.emplace_back(collider->Place(from, to));
    view_.travel = Max(view_.travel, placed.travel);
    if (!placed.is_mesh) continue;
    placed.field.bvh = {mesh->nodes, mesh->triangles};
    placed.field.cells = mesh->cells;
    placed.field.listed = mesh->listed;
    ++mesh;
  }
  placed_.Assign(host_placed_);
  view_.colliders = placed_;
  view_.count = static_cast<int32_t>(host_placed_.size());
}

}  // namespace spindrift
