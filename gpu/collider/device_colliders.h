#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "gpu/collider/place_collider.h"
#include "gpu/geometry/device_mesh.h"

namespace spindrift {

// One device's copy of the model's colliders.
class DeviceColliders {
 public:
  // The device and the colliders must outlive this object.
  DeviceColliders(Device& device, const std::vector<Collider>& colliders);

  // Poses the colliders over an interval of time, for the kernels that are launched next.
  void Place(double from, double to);
  const ColliderView& view() const { return view_; }
  // Whether any collider moves in the interval that was last given to Place.
  bool moves() const { return std::ranges::any_of(host_placed_, &PlacedCollider::moves); }
  // Converts a collider's index in the model to its index in the view.
  int32_t ViewIndexOf(int32_t model_index) const { return view_indices_[model_index]; }

 private:
  struct MeshArrays {
    DeviceMesh mesh;
    Buffer<FieldCell> cells;
    Buffer<int32_t> triangle_indices;
    // For a deforming mesh, the first of the two keyframes that `mesh` holds, once any are loaded.
    std::optional<int> key;
  };

  void FitTree();

  const Collider* first_;
  // The colliders in the view's order. When a particle is squeezed between colliders, the one that
  // is resolved last wins. So containers come last, and static colliders after moving ones, and a
  // moving collider cannot push particles out of a tank.
  std::vector<const Collider*> colliders_;
  std::vector<int32_t> view_indices_;
  std::vector<MeshArrays> meshes_;
  std::vector<PlacedCollider> host_placed_;
  Buffer<PlacedCollider> placed_;
  // The tree's topology is fixed when the colliders are first placed, and affects no result.
  std::vector<ColliderNode> host_tree_;
  Buffer<ColliderNode> tree_;
  ColliderView view_;
};

}  // namespace spindrift
