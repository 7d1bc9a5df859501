#pragma once

#include "gpu/device/buffer.h"
#include "gpu/geometry/mesh.h"

namespace spindrift {

// One device's copy of a mesh.
class DeviceMesh {
 public:
  DeviceMesh(Device& device, const Mesh& mesh)
      : nodes_(device, mesh.nodes()),
        triangles_(device, mesh.triangles()),
        closed_(device, mesh.closed()),
        next_bounds_(device),
        next_triangles_(device) {}

  // Loads two keyframes of a deforming mesh, and refits the BVH to each.
  void SetKeys(const Mesh& mesh, const std::vector<Triangle>& from,
               const std::vector<Triangle>& to) {
    std::vector<BvhNode> nodes = mesh.nodes();
    const std::vector<Bounds> boxes = mesh.FitNodes(from);
    for (size_t i = 0; i < nodes.size(); ++i) nodes[i].bounds = boxes[i];
    nodes_.Assign(nodes);
    triangles_.Assign(from);
    next_bounds_.Assign(mesh.FitNodes(to));
    next_triangles_.Assign(to);
  }

  MeshInterior interior() const {
    return {{nodes_, triangles_, next_bounds_, next_triangles_}, closed_};
  }

 private:
  Buffer<BvhNode> nodes_;
  Buffer<Triangle> triangles_;
  Buffer<int32_t> closed_;
  Buffer<Bounds> next_bounds_;
  Buffer<Triangle> next_triangles_;
};

}  // namespace spindrift
