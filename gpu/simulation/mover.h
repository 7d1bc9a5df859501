// The final move of the sorted particles, whichever solver has set their velocities. Each is swept
// against the colliders, so that none passes through one.
#pragma once

#include "gpu/collider/device_colliders.h"
#include "gpu/model/model.h"
#include "gpu/partition/partitioned_set.h"

namespace spindrift {

class Mover {
 public:
  // `colliders` has one entry for each device. All must outlive this.
  Mover(const Model& model, PartitionedSet& set, std::span<Device* const> devices,
        const std::vector<DeviceColliders>& colliders);

  // Moves each particle at its trial velocity. The colliders must be placed over the same interval.
  absl::Status Move(double seconds);
  // Fails if the last move took a particle out of the world. Move does not wait for a GPU, so call
  // this after some later wait.
  absl::Status CheckLastMove();
  // The square of the greatest speed, and the object that has it.
  absl::StatusOr<Peak> FindFastest();
  // The AABB of the particles of all the partitions and ranks.
  absl::StatusOr<Bounds> FindBounds();

 private:
  // The AABBs of runs of one partition's particles.
  struct RunBounds {
    explicit RunBounds(Device& device) : on_device(device), on_host(device) {}

    Buffer<Bounds> on_device;
    HostBuffer<Bounds> on_host;
  };

  const Model& model_;
  PartitionedSet& set_;
  const std::vector<DeviceColliders>& colliders_;
  // Indexed by device, and then by object.
  std::vector<Buffer<float>> restitutions_;
  std::deque<RunBounds> run_bounds_;
  std::vector<Bounds> rank_bounds_;
  PendingTally escapes_;
  const bool runs_ahead_;
};

}  // namespace spindrift
