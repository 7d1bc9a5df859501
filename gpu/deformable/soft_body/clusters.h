// The shape-matched bodies of a layout, on the home device. Clusters are numbered as in its
// vertices.
#pragma once

#include "gpu/deformable/layout.h"
#include "gpu/deformable/soft_body/match_kernels.h"
#include "gpu/device/buffer.h"

namespace spindrift {

class Clusters {
 public:
  Clusters(Device& device, const Model& model, const Layout& layout);

  // Sets the corrections of the bodies' vertices.
  void Project(const VertexView& home, Out<ClusterState> states, double substep);

 private:
  Device& device_;
  int32_t cluster_count_ = 0;
  int32_t run_count_ = 0;
  int32_t follower_count_ = 0;
  Buffer<MatchView::Cluster> clusters_;
  Buffer<MatchView::Run> runs_;
  Buffer<MatchView::Member> members_;
  Buffer<MatchView::Follower> followers_;
  Buffer<int32_t> memberships_;
  Buffer<MatchView::Sum> sums_;
  Buffer<MatchView::Fit> fits_;
};

}  // namespace spindrift
