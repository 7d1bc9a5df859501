// The quads of a layout, on the home device.
#pragma once

#include "gpu/deformable/layout.h"
#include "gpu/deformable/quads/pair_kernels.h"
#include "gpu/device/buffer.h"

namespace spindrift {

// Adds one part. The structure's rims come after all its quads.
void AddQuad(Structure& structure, const Vec3d& origin, Vec3d u, Vec3d v, double density,
             double stretch, double shear, double spacing);
// Lines each edge with particles, by which other materials and the corners of colliders meet it.
void AddRims(Structure& structure, double spacing);

class Quads {
 public:
  Quads(Device& device, const Model& model, const Layout& layout);

  bool empty() const { return homes_.empty(); }

  // These go before a step's substeps, in each, and after them. The second adds to the corrections.
  absl::Status FindPairs(const VertexView& home, const ContactSettings& rules);
  void Project();
  void Remember();

  // To the pieces.
  absl::Status Save();

 private:
  Domain all() const { return {0, static_cast<int32_t>(homes_.size())}; }

  Device& device_;
  std::vector<QuadContactHistory*> homes_;
  QuadGrid grid_ = {1};
  QuadView view_ = {};
  Buffer<QuadView::Quad> quads_;
  Buffer<float> inverse_masses_;
  Buffer<QuadContactHistory> memories_;
  HostBuffer<QuadContactHistory> saved_;
  Buffer<uint64_t> keys_, sorted_keys_;
  Buffer<int32_t> numbers_, sorted_numbers_;
  PrefixSum offsets_;
  QuadPairs pairs_ = {};
  Buffer<float> fields_;
  Buffer<int32_t> ends_;
  Buffer<CornerForces> forces_;
};

}  // namespace spindrift
