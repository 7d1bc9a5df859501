// The parts of a layout that hold gas, on the home device. One that has lost a face holds none.
#pragma once

#include "gpu/deformable/cloth/balloon_kernels.h"
#include "gpu/deformable/layout.h"
#include "gpu/device/buffer.h"

namespace spindrift {

class Balloons {
 public:
  Balloons(Device& device, const Model& model, const Layout& layout);

  // Adds to the corrections.
  void Project(const VertexView& home, const Fans& fans, double substep);

 private:
  Device& device_;
  int32_t vertex_count_;
  int32_t balloon_count_ = 0;
  int32_t run_count_ = 0;
  Buffer<BalloonView::Balloon> balloons_;
  Buffer<BalloonView::Run> runs_;
  Buffer<double> run_volumes_, pressures_;
  Buffer<float> areas_;
};

}  // namespace spindrift
