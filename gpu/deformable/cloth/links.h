// The links, bends and tethers of a layout, on the home device.
#pragma once

#include "gpu/deformable/cloth/link_kernels.h"
#include "gpu/deformable/layout.h"
#include "gpu/device/append_buffer.h"

namespace spindrift {

class Links {
 public:
  Links(Device& device, const Model& model, const Layout& layout, double longest_substep);

  bool empty() const { return blocks_ == 0; }

  // Sets every vertex's correction, unless it is empty. `left` counts this substep and the rest of
  // the step's, and `number` those before.
  void Project(const VertexView& home, double substep, int number, int left);
  // Sets the corrections to the changes of velocity over a step.
  void Blow(const VertexView& home, const Fans& fans, double seconds);
  absl::StatusOr<std::vector<FindTears::Tear>> Tears(const VertexView& home);

 private:
  LinkTable table() { return {tile_starts_, strides_, partners_, fields_}; }

  Device& device_;
  const Model& model_;
  Domain all_;
  int32_t blocks_ = 0;
  int32_t tether_count_ = 0;
  int iterations_ = 1;
  bool can_tear_ = false;
  // Bending is soft, and is projected only this often. Zero for never.
  double bend_interval_ = 0;
  Buffer<int32_t> tile_starts_, strides_, partners_;
  Buffer<float> fields_, bends_, moments_;
  Buffer<uint32_t> corrected_;
  Buffer<ProjectTethers::Tether> tethers_;
  AppendBuffer<FindTears::Tear> tears_;
};

}  // namespace spindrift
