// The shape-matching clusters of a layout, on the rank's first device. They are numbered as
// Vertex::cluster numbers them in the layout.
#pragma once

#include "gpu/deformable/layout.h"
#include "gpu/deformable/soft_body/match_kernels.h"
#include "gpu/device/buffer.h"

namespace spindrift {

class Clusters {
 public:
  Clusters(Device& device, const Model& model, const Layout& layout);

  // Overwrites the corrections of the shape-matched bodies' vertices.
  void Project(const VertexView& structures, Out<ClusterState> states, double substep);

 private:
  Device& device_;
  int32_t cluster_count_ = 0;
  int32_t run_count_ = 0;
  int32_t free_vertex_count_ = 0;
  Buffer<ShapeMatchView::Cluster> clusters_;
  Buffer<ShapeMatchView::Run> runs_;
  Buffer<ShapeMatchView::Member> members_;
  Buffer<ShapeMatchView::FreeVertex> free_vertices_;
  Buffer<int32_t> memberships_;
  Buffer<ShapeMatchView::Sum> sums_;
  Buffer<ShapeMatchView::Fit> fits_;
};

}  // namespace spindrift
