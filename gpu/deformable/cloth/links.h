// The links, bends and tethers of a layout, on the rank's first device.
#pragma once

#include "gpu/deformable/cloth/link_kernels.h"
#include "gpu/deformable/layout.h"
#include "gpu/device/append_buffer.h"

namespace spindrift {

class Links {
 public:
  Links(Device& device, const Model& model, const Layout& layout, double longest_substep);

  bool empty() const { return blocks_ == 0; }

  // Overwrites every vertex's correction, unless there are no links. `number` is the substep's
  // index, and `remaining` counts this substep and the later ones of the step.
  void Project(const VertexView& structures, double substep, int number, int remaining);
  // Overwrites the corrections with the changes of velocity by air and damping over a step.
  void ComputeAirAndDamping(const VertexView& structures, const TriangleFans& fans, double seconds);
  absl::StatusOr<std::vector<FindTears::Tear>> Tears(const VertexView& structures);

 private:
  LinkTable table() { return {tile_starts_, strides_, partners_, fields_}; }

  Device& device_;
  const Model& model_;
  Domain all_;
  int32_t blocks_ = 0;
  int32_t tether_count_ = 0;
  int iterations_ = 1;
  bool can_tear_ = false;
  // Bending is soft, and is projected only once in this many seconds. It is zero if nothing bends.
  double bend_interval_ = 0;
  Buffer<int32_t> tile_starts_, strides_, partners_;
  Buffer<float> fields_, bends_, moments_;
  Buffer<uint32_t> corrected_;
  Buffer<ProjectTethers::Tether> tethers_;
  AppendBuffer<FindTears::Tear> tears_;
};

}  // namespace spindrift
