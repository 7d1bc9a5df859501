// The structures' constraints. They are all projected on each rank's first device, in the
// particles' own order; every device has the tables that its sorted particles need of them.
#pragma once

#include <optional>

#include "gpu/deformable/cloth/balloons.h"
#include "gpu/deformable/cloth/links.h"
#include "gpu/deformable/quads/quads.h"
#include "gpu/deformable/soft_body/clusters.h"
#include "gpu/deformable/step_kernels.h"
#include "gpu/partition/mirrored.h"

namespace spindrift {

class StructureSolver {
 public:
  // All must outlive this.
  StructureSolver(const Model& model, StructureInstances& pieces, std::span<Device* const> devices,
                  Transport& transport, double longest_substep);

  // Lays the pieces out again if they have changed, or a pin has let go by `time`.
  absl::Status Update(double time);
  // Copies what the devices have changed to the pieces.
  absl::Status Save();

  bool empty() const { return !current_ || current_->layout.size() == 0; }
  bool has_cloth() const { return current_ && !current_->layout.wings.empty(); }
  // Whether there is cloth, and something else to meet it.
  bool has_sheets() const { return is_mixed_ && has_cloth(); }
  bool has_links() const { return current_ && !current_->links.empty(); }

  // Valid until the next Update.
  VertexView ViewOn(int device);
  VertexIndex IndexOn(int device) {
    return {first_ids_.on(device), first_slots_.on(device), piece_count_};
  }
  Fans FansOn(int device) { return {fan_starts_.on(device), wings_.on(device)}; }
  In<ClusterState> ClustersOn(int device) { return states_.on(device); }
  In<Vec3f> SheetsOn(int device) {
    return has_sheets() ? In<Vec3f>(sheets_.on(device)) : In<Vec3f>{};
  }
  In<Position> AnchorsOn(int device) { return anchors_.on(device); }
  // Partitions write these.
  Mirrored<Start>& starts() { return starts_; }
  Mirrored<int64_t>& rigid_contacts() { return rigid_contacts_; }

  // With the starts merged. Returns whether a link tore; they must then be written again.
  absl::StatusOr<bool> Tear(double time);
  // With the starts merged. Leaves each vertex's change of velocity in the corrections, if it has
  // links.
  absl::Status OpenStep(const ContactSettings& rules, double end);
  // Partitions predict between these two. `left` counts this substep and the rest of the step's.
  void OpenSubstep();
  absl::Status Project(double substep, int number, int left);
  void CloseStep();

 private:
  // What lasts as long as a layout.
  struct Current {
    Current(Device& device, const Model& model, StructureInstances& pieces, double time,
            double longest_substep)
        : layout(model, pieces, time),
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

  void Mirror(const Layout& layout, bool has_quads);

  const Model& model_;
  StructureInstances& pieces_;
  Device& device_;
  double longest_substep_;
  std::unique_ptr<Current> current_;
  int32_t piece_count_ = 0;
  bool is_mixed_ = false;
  std::vector<ClusterState*> state_homes_;
  HostBuffer<ClusterState> saved_states_;
  Mirrored<Material> materials_;
  Mirrored<Vertex> vertices_;
  Mirrored<int64_t> first_ids_, rigid_contacts_;
  Mirrored<int32_t> first_slots_, fan_starts_;
  Mirrored<Fans::Wing> wings_;
  Mirrored<ClusterState> states_;
  Mirrored<Position> anchors_;
  Mirrored<Vec3f> sheets_;
  Mirrored<Start> starts_;
  Mirrored<uint32_t> predicted_;
  Mirrored<float> velocities_, corrections_;
};

}  // namespace spindrift
