// Builds quads, and solves the contacts between those of a layout on the rank's first device.
#pragma once

#include "gpu/deformable/layout.h"
#include "gpu/deformable/quads/pair_kernels.h"
#include "gpu/device/buffer.h"

namespace spindrift {

// Adds a parallelogram as one part. Add all of a structure's quads before its rims.
void AddQuad(Structure& structure, const Vec3d& origin, Vec3d u, Vec3d v, double density,
             double stretch, double shear, double spacing);
// Lines each edge with rim particles, through which it collides with other materials and with the
// corners of colliders.
void AddRims(Structure& structure, double spacing);

class Quads {
 public:
  Quads(Device& device, const Model& model, const Layout& layout);

  bool empty() const { return host_histories_.empty(); }

  // Call these before a step's substeps, in each substep, and after the last. Project adds to the
  // corrections.
  absl::Status FindPairs(const VertexView& structures, const ContactSettings& settings);
  void Project();
  void UpdateHistory();

  // Copies the contact histories from the device to the structure instances.
  absl::Status Save();

 private:
  Domain all() const { return {0, static_cast<int32_t>(host_histories_.size())}; }

  Device& device_;
  // Where Save writes each quad's history in the instances.
  std::vector<QuadContactHistory*> host_histories_;
  QuadGrid grid_ = {1};
  QuadView view_ = {};
  Buffer<QuadView::Quad> quads_;
  Buffer<float> inverse_masses_;
  Buffer<QuadContactHistory> histories_;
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
