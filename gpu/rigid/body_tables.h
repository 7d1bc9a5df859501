// The tables of rigid bodies that every device has a copy of, so that its particles can collide
// with them.
#pragma once

#include "gpu/model/model.h"
#include "gpu/partition/replicated.h"
#include "gpu/rigid/body.h"

namespace spindrift {

class BodyTables {
 public:
  BodyTables(const Model& model, std::span<Device* const> devices, Transport& transport)
      : bodies(devices, transport),
        velocities(devices, transport),
        proxies(devices, transport),
        swept(devices, transport),
        nodes(devices, transport),
        leaves(devices, transport) {
    const BodyShapeLibrary& library = model.rigid->library;
    std::vector<Material> materials(model.objects.size());
    std::ranges::transform(model.objects, materials.begin(), &Object::material);
    for (Device* device : devices) {
      constants_.push_back({{*device, library.shapes},
                            {*device, library.pieces},
                            {*device, library.vertices},
                            {*device, library.corners},
                            {*device, library.faces},
                            {*device, materials}});
    }
  }

  BodyView ViewOn(int device) {
    const ConstantTables& tables = constants_[device];
    return {bodies.on(device), count,         proxies.on(device),
            tables.shapes,     tables.pieces, {tables.vertices, tables.corners, tables.faces},
            tables.materials};
  }
  BoxTree TreeOn(int device) {
    return {nodes.on(device), leaves.on(device), BoxTree::FirstLeafFor(proxy_count)};
  }

  // Copies the bodies and their broad phase from the first device to the others.
  absl::Status Broadcast() {
    RETURN_IF_ERROR(bodies.Broadcast());
    RETURN_IF_ERROR(swept.Broadcast());
    RETURN_IF_ERROR(nodes.Broadcast());
    return leaves.Broadcast();
  }

  int32_t count = 0, proxy_count = 0;
  // The index of each body's shape in the library, in host memory.
  std::vector<int32_t> shape_numbers;
  // The solver updates only the first device's copies.
  Replicated<Body> bodies;
  // See SolverState::velocities.
  Replicated<Twist> velocities;
  Replicated<Proxy> proxies;
  // `swept` is the AABB of each proxy over the whole step. `nodes` and `leaves` are the BoxTree of
  // the fat AABBs round those.
  Replicated<Bounds> swept, nodes;
  Replicated<int32_t> leaves;

 private:
  struct ConstantTables {
    Buffer<BodyShape> shapes;
    Buffer<ConvexPiece> pieces;
    Buffer<Vec3d> vertices, corners;
    Buffer<HullFace> faces;
    Buffer<Material> materials;
  };

  std::vector<ConstantTables> constants_;
};

}  // namespace spindrift
