// Projects the constraints of all structures. The projection runs on each rank's first device, in
// the vertices' own order instead of the sorted order. Every device has a replica of the tables
// that its sorted particles read.
#pragma once

#include <optional>

#include "gpu/deformable/cloth/balloons.h"
#include "gpu/deformable/cloth/links.h"
#include "gpu/deformable/quads/quads.h"
#include "gpu/deformable/soft_body/clusters.h"
#include "gpu/deformable/step_kernels.h"
#include "gpu/partition/replicated.h"

namespace spindrift {

class StructureSolver {
 public:
  // Every argument must outlive the solver.
  StructureSolver(const Model& model, StructureInstances& instances,
                  std::span<Device* const> devices, Transport& transport, double longest_substep);

  // Rebuilds the layout if the instances have changed, or if a pin has been released by `time`.
  absl::Status Update(double time);
  // Copies the state of the clusters and quads from the device to the instances.
  absl::Status Save();

  bool empty() const { return !constraints_ || constraints_->layout.size() == 0; }
  bool has_cloth() const { return constraints_ && !constraints_->layout.opposite_edges.empty(); }
  // Whether there is cloth, and something else that could touch it.
  bool has_sheets() const { return has_several_parts_ && has_cloth(); }
  bool has_links() const { return constraints_ && !constraints_->links.empty(); }

  // These views are valid until the next Update.
  VertexView ViewOn(int device);
  VertexIndex IndexOn(int device) {
    return {first_ids_.on(device), first_slots_.on(device), instance_count_};
  }
  TriangleFans FansOn(int device) { return {fan_starts_.on(device), opposite_edges_.on(device)}; }
  In<ClusterState> ClustersOn(int device) { return states_.on(device); }
  In<Vec3f> SheetsOn(int device) {
    return has_sheets() ? In<Vec3f>(sheets_.on(device)) : In<Vec3f>{};
  }
  In<Position> AnchorsOn(int device) { return anchors_.on(device); }
  // Each partition writes its own particles' entries in these, and the caller then merges them.
  Replicated<VertexStart>& starts() { return starts_; }
  Replicated<int64_t>& rigid_contacts() { return rigid_contacts_; }

  // Tears the overstretched links. The starts must have been merged. Returns whether a link tore,
  // in which case the starts must be written and merged again.
  absl::StatusOr<bool> Tear(double time);
  // Prepares a step that ends at the time `end`. The starts must have been merged. If there are
  // links, it leaves each vertex's change of velocity by air and damping in the corrections.
  absl::Status BeginStep(const ContactSettings& settings, double end);
  // The partitions write their predictions between these two calls. `number` is the substep's
  // index, and `remaining` counts this substep and the later ones of the step.
  void BeginSubstep();
  absl::Status Project(double substep, int number, int remaining);
  void EndStep();

 private:
  // The layout, and the constraints that are built from it and replaced with it.
  struct Constraints {
    Constraints(Device& device, const Model& model, StructureInstances& instances, double time,
                double longest_substep)
        : layout(model, instances, time),
          links(device, model, layout, longest_substep),
          balloons(device, model, layout),
          clusters(device, model, layout),
          quads(device, model, layout) {}

    Layout layout;
    Links links;
    Balloons balloons;
    Clusters clusters;
    Quads quads;
  };

  void UploadLayout(const Layout& layout, bool has_quads);

  const Model& model_;
  StructureInstances& instances_;
  Device& device_;
  double longest_substep_;
  std::unique_ptr<Constraints> constraints_;
  int32_t instance_count_ = 0;
  // Whether there is more than one thing that can collide. Grains, a liquid and an emitted
  // structure each count as several.
  bool has_several_parts_ = false;
  // Where Save writes each cluster's state in the instances.
  std::vector<ClusterState*> host_states_;
  HostBuffer<ClusterState> saved_states_;
  Replicated<Material> materials_;
  Replicated<Vertex> vertices_;
  Replicated<int64_t> first_ids_, rigid_contacts_;
  Replicated<int32_t> first_slots_, fan_starts_;
  Replicated<TriangleFans::OppositeEdge> opposite_edges_;
  Replicated<ClusterState> states_;
  Replicated<Position> anchors_;
  Replicated<Vec3f> sheets_;
  Replicated<VertexStart> starts_;
  Replicated<uint32_t> predicted_;
  Replicated<float> velocities_, corrections_;
};

}  // namespace spindrift
