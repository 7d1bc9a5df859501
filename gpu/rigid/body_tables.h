// What every device has of the rigid bodies.
#pragma once

#include "gpu/model/model.h"
#include "gpu/partition/mirrored.h"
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
      fixed_.push_back({{*device, library.forms},
                        {*device, library.pieces},
                        {*device, library.vertices},
                        {*device, library.corners},
                        {*device, library.faces},
                        {*device, materials}});
    }
  }

  BodyView ViewOn(int device) {
    const Fixed& own = fixed_[device];
    return {bodies.on(device), count,      proxies.on(device),
            own.forms,         own.pieces, {own.vertices, own.corners, own.faces},
            own.materials};
  }
  BoxTree TreeOn(int device) {
    return {nodes.on(device), leaves.on(device), BoxTree::FirstLeafFor(proxy_count)};
  }

  int32_t count = 0, proxy_count = 0;
  // The first device's are the ones that a step keeps up to date.
  Mirrored<Body> bodies;
  // See Progress.
  Mirrored<Twist> velocities;
  Mirrored<Proxy> proxies;
  // Round each proxy throughout the step; and the tree of the roomy boxes round those.
  Mirrored<Bounds> swept, nodes;
  Mirrored<int32_t> leaves;

 private:
  struct Fixed {
    Buffer<BodyShape> forms;
    Buffer<ConvexPiece> pieces;
    Buffer<Vec3d> vertices, corners;
    Buffer<HullFace> faces;
    Buffer<Material> materials;
  };

  std::vector<Fixed> fixed_;
};

}  // namespace spindrift
