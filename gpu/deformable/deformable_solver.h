// The solver for grains, cloth, strands, shape-matched bodies and quads, and for the liquid that
// touches them. Constraints are position-based, with a compliance as in XPBD, and contacts are DEM.
//
// These particles are sorted and partitioned together with the liquid's. A step finds their
// contacts once, and then takes small substeps (Macklin and others 2019). Each substep predicts
// positions under the contact forces, projects the constraints, and updates the velocities. The
// substep's length follows from the materials' stiffness, so that one projection gives each
// constraint its own compliance.
//
// The layer of liquid beside a solid takes part in the substeps with its real mass, which keeps
// stable even a cloth with a hundredth of that mass. The liquid's solver assumes that the solids
// support this layer with the same force as in the last step. The substeps replace that assumed
// force with the true one, so momentum is conserved exactly.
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
  // `colliders` has one entry for each device. Every argument must outlive the solver.
  DeformableSolver(const Model& model, PartitionedSet& set, StructureInstances& instances,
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
  // Takes substep `number` of `count`. `has_body_forces` says whether rigid bodies have written
  // their forces to SolidAttributes::body_force.
  absl::Status Substep(int number, int count, bool has_body_forces);
  // Writes each particle's mean velocity over the step, which is to move it, to its trial velocity.
  absl::Status EndSubsteps();
  // These two are valid from BeginSubsteps on.
  const ContactSettings& contact_settings() const { return settings_; }
  ContactParticles ContactParticlesOf(Partition& part);

  // Kills every particle of a shape-matched body or a quad that has lost one. Call it before dead
  // particles are compacted.
  absl::Status PropagateDeaths();
  // Copies the state of the clusters and quads from the devices to the structure instances.
  absl::Status Save() { return structure_solver_.Save(); }

 private:
  // The buffers of one partition.
  struct Tables {
    explicit Tables(Device& device)
        : tile_starts(device), blocks(device), dead(device), to_kill(device) {}

    PrefixSum tile_starts;
    Buffer<float> blocks;
    AppendBuffer<int64_t> dead;
    Buffer<int64_t> to_kill;
  };

  // Calls use(partition, particles, tables) on each of this rank's partitions.
  template <class Use>
  void ForEachPartition(const Use& use) {
    auto tables = tables_.begin();
    for (Partition& part : set_) use(part, part.particles, *tables++);
  }

  ContactTable TableOf(Partition& part, Tables& tables) const;
  StepColumns StepColumnsOf(Partition& part) const;
  absl::Status GatherStarts(Attribute<Vec3f> velocity);
  absl::Status StartStep(double from, double to);
  absl::Status FindContacts();
  absl::Status SplitRigidMasses();

  const Model& model_;
  const SolidAttributes& columns_;
  PartitionedSet& set_;
  StructureInstances& instances_;
  const std::vector<DeviceColliders>& colliders_;
  ContactSettings settings_;
  double substep_travel_;
  StructureSolver structure_solver_;
  std::deque<Tables> tables_;
  // These let a scene skip the work for features that it lacks.
  bool has_shape_matched_ = false;
  bool has_rigid_ = false;
  bool has_adhesion_ = false;
  // Whether there are grains or liquid, which need CCD against cloth.
  bool has_free_particles_ = false;
};

}  // namespace spindrift
