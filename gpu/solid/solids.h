// The position-based core: grains, cloth, strands, bodies and quads, and the liquid that touches
// them.
//
// Their particles are sorted and cut in space along with the liquid's. A step finds their contacts
// once, and then takes small substeps (Macklin and others 2019): predict under the contacts,
// project the constraints, finalise. The substep follows from the materials' stiffness, so one
// projection gives each its own compliance.
//
// The layer of liquid beside a solid joins the substeps with its real mass, which is what keeps a
// cloth of a hundredth of that mass stable. The liquid's solver assumes that this layer is
// supported as it was in the last step, and the substeps put the true force in place of that, so
// momentum is exact.
#pragma once

#include <deque>

#include "gpu/collider/device_colliders.h"
#include "gpu/partition/partitioned_set.h"
#include "gpu/rigid/rigid_bodies.h"
#include "gpu/solid/home.h"

namespace spindrift {

class Solids {
 public:
  // `colliders` has one entry for each device. All must outlive this.
  Solids(const Model& model, PartitionedSet& set, Pieces& pieces, std::span<Device* const> devices,
         Transport& transport, const std::vector<DeviceColliders>& colliders);

  // After the set is sorted. Returns how many of its particles are no liquid.
  absl::StatusOr<int64_t> Survey(double time);

  // The stages of a step: before the liquid's solver, and after it. The second needs colliders
  // placed over the step, and leaves every particle's drift in the trial velocities. `bodies` may
  // be null.
  void AssumeSupport(double seconds);
  absl::Status Advance(double from, double to, double top_speed, RigidBodies* bodies);

  // Before the dead are removed: marks the rest of their bodies.
  absl::Status Mourn();
  // Brings the pieces up to date.
  absl::Status Save() { return home_.Save(); }

 private:
  struct Tables {
    explicit Tables(Device& device)
        : tile_starts(device), blocks(device), dead(device), doomed(device) {}

    PrefixSum tile_starts;
    Buffer<float> blocks;
    Harvest<int64_t> dead;
    Buffer<int64_t> doomed;
  };

  // Calls use(partition, its particles, its tables).
  template <class Use>
  void ForEachPart(const Use& use) {
    auto tables = tables_.begin();
    for (Partition& part : set_) use(part, part.particles, *tables++);
  }

  Members MembersOf(Partition& part);
  ContactTable TableOf(Partition& part, Tables& tables) const;
  Handover HandoverOf(Partition& part) const;
  absl::Status PublishStarts(Attribute<Vec3f> velocity);
  absl::Status Open(double from, double to);
  absl::Status FindContacts();
  absl::Status ShareRigidMasses();
  absl::Status Substep(int number, int left, bool is_pressed);
  absl::Status Close();

  const Model& model_;
  const SolidAttributes& planes_;
  PartitionedSet& set_;
  Pieces& pieces_;
  const std::vector<DeviceColliders>& colliders_;
  ContactRules rules_;
  double substep_travel_;
  Home home_;
  std::deque<Tables> tables_;
  // What the scene's contacts may need.
  bool has_bodies_ = false;
  bool has_rigid_ = false;
  bool has_pull_ = false;
  bool has_loose_ = false;
};

}  // namespace spindrift
