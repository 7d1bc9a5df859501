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
#include "gpu/deformable/structure_solver.h"
#include "gpu/device/append_buffer.h"
#include "gpu/model/time_step.h"
#include "gpu/partition/partitioned_set.h"

namespace spindrift {

class DeformableSolver {
 public:
  // `colliders` has one entry for each device. All must outlive this.
  DeformableSolver(const Model& model, PartitionedSet& set, StructureInstances& pieces,
                   std::span<Device* const> devices, Transport& transport,
                   const std::vector<DeviceColliders>& colliders);

  // Finds each sorted particle's vertex in its structure. Call it after every sort. Returns how
  // many of the set's particles are not liquid.
  absl::StatusOr<int64_t> MapVertices(double time);
  // Gives the liquid the contact forces of the last step, before its pressure is solved.
  void AssumeSupport(double seconds);

  // The longest substep that the materials and the step's fastest particle allow, in seconds.
  double LongestSubstep(const TimeStep& step) const;
  // Finds the step's contacts. The colliders must be placed over the step.
  absl::Status BeginSubsteps(const TimeStep& step, int count);
  // `has_body_forces` says whether rigid bodies have left their forces in SolidAttributes::pressed.
  absl::Status Substep(int number, int count, bool has_body_forces);
  // Leaves the velocity that is to move each particle in the trial velocities.
  absl::Status EndSubsteps();
  // These two are valid from BeginSubsteps on.
  const ContactSettings& contact_settings() const { return rules_; }
  ContactParticles ContactParticlesOf(Partition& part);

  // Kills every particle of a soft body or a quad that has lost one. Call it before dead particles
  // are compacted.
  absl::Status PropagateDeaths();
  // Brings the pieces up to date.
  absl::Status Save() { return home_.Save(); }

 private:
  struct Tables {
    explicit Tables(Device& device)
        : tile_starts(device), blocks(device), dead(device), doomed(device) {}

    PrefixSum tile_starts;
    Buffer<float> blocks;
    AppendBuffer<int64_t> dead;
    Buffer<int64_t> doomed;
  };

  // Calls use(partition, its particles, its tables).
  template <class Use>
  void ForEachPart(const Use& use) {
    auto tables = tables_.begin();
    for (Partition& part : set_) use(part, part.particles, *tables++);
  }

  ContactTable TableOf(Partition& part, Tables& tables) const;
  Handover HandoverOf(Partition& part) const;
  absl::Status PublishStarts(Attribute<Vec3f> velocity);
  absl::Status Open(double from, double to);
  absl::Status FindContacts();
  absl::Status ShareRigidMasses();

  const Model& model_;
  const SolidAttributes& columns_;
  PartitionedSet& set_;
  StructureInstances& pieces_;
  const std::vector<DeviceColliders>& colliders_;
  ContactSettings rules_;
  double substep_travel_;
  StructureSolver home_;
  std::deque<Tables> tables_;
  // What the scene's contacts may need.
  bool has_bodies_ = false;
  bool has_rigid_ = false;
  bool has_pull_ = false;
  bool has_loose_ = false;
};

}  // namespace spindrift
