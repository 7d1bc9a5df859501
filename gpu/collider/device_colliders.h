#pragma once

#include <algorithm>
#include <vector>

#include "gpu/collider/place_collider.h"
#include "gpu/geometry/device_mesh.h"

namespace spindrift {

// One device's copy of the model's colliders.
class DeviceColliders {
 public:
  // Both must outlive this.
  DeviceColliders(Device& device, const std::vector<Collider>& colliders);

  // Poses the colliders for the kernels launched next.
  void Place(double from, double to);
  const ColliderView& view() const { return view_; }
  // Whether any moves in that interval.
  bool moves() const { return std::ranges::any_of(host_placed_, &PlacedCollider::moves); }
  // Where one of the model's colliders is in the view.
  int32_t PlaceOf(int32_t number) const { return places_[number]; }

 private:
  struct MeshArrays {
    DeviceMesh mesh;
    Buffer<FieldCell> cells;
    Buffer<int32_t> listed;
    // Of a mesh that deforms, the one that `mesh` starts at.
    int key = -1;
  };

  void FitTree();

  const Collider* first_;
  // When a particle is squeezed, the collider that is resolved last has its way. Those that hold
  // particles in place come last, so that a moving one cannot push them out of a tank.
  std::vector<const Collider*> colliders_;
  std::vector<int32_t> places_;
  std::vector<MeshArrays> meshes_;
  std::vector<PlacedCollider> host_placed_;
  Buffer<PlacedCollider> placed_;
  // Its shape is fixed by where the colliders are first placed, and changes no result.
  std::vector<ColliderNode> host_tree_;
  Buffer<ColliderNode> tree_;
  ColliderView view_;
};

}  // namespace spindrift
