#include "gpu/collider/device_colliders.h"

namespace spindrift {

DeviceColliders::DeviceColliders(Device& device, const std::vector<Collider>& colliders)
    : first_(colliders.data()), placed_(device) {
  for (const Collider& collider : colliders) colliders_.push_back(&collider);
  std::ranges::stable_sort(colliders_, {}, [](const Collider* collider) {
    const Shape& shape = collider->shape();
    return std::pair(collider->container(),
                     !shape.motion().Changes(-kFar, kFar) && shape.deformation() == nullptr);
  });
  for (const Collider* collider : colliders_) {
    view_.is_plain = view_.is_plain && collider->response().is_plain();
    const Mesh* mesh = collider->shape().mesh();
    if (mesh == nullptr) continue;
    meshes_.push_back(
        {{device, *mesh}, {device, collider->field().cells}, {device, collider->field().listed}});
  }
}

void DeviceColliders::Place(double from, double to) {
  host_placed_.clear();
  view_.travel = 0;
  auto arrays = meshes_.begin();
  for (const Collider* collider : colliders_) {
    PlacedCollider& placed = host_placed_.emplace_back(collider->Place(from, to));
    placed.number = static_cast<int32_t>(collider - first_);
    view_.travel = Max(view_.travel, placed.travel);
    if (!placed.is_mesh) continue;
    if (const Deformation* deformation = collider->shape().deformation()) {
      if (const int key = deformation->SpanOf(from, to).key;
          std::exchange(arrays->key, key) != key) {
        arrays->mesh.SetKeys(*collider->shape().mesh(), deformation->TrianglesAt(key),
                             deformation->TrianglesAt(key + 1));
      }
    }
    placed.field.bvh = arrays->mesh.solid().bvh.SeenAt(placed.field.bvh.share);
    placed.closed = arrays->mesh.solid().closed;
    placed.field.cells = arrays->cells;
    placed.field.listed = arrays->listed;
    ++arrays;
  }
  placed_.Assign(host_placed_);
  view_.colliders = placed_;
  view_.count = static_cast<int32_t>(host_placed_.size());
}

}  // namespace spindrift
