// The gas pressure in the closed cloths of a layout, on the rank's first device. A part that has
// lost a face holds no gas.
#pragma once

#include "gpu/deformable/cloth/balloon_kernels.h"
#include "gpu/deformable/layout.h"
#include "gpu/device/buffer.h"

namespace spindrift {

class Balloons {
 public:
  Balloons(Device& device, const Model& model, const Layout& layout);

  // Adds the pressure's displacement over one substep to the vertices' corrections.
  void Project(const VertexView& structures, const TriangleFans& fans, double substep);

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
