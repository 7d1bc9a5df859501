// Particles that feel no neighbours. They are not sorted, and unless they must meet the liquid,
// each stays on the partition that it was dealt to. No result depends on their order.
#pragma once

#include <deque>

#include "gpu/model/model.h"
#include "gpu/partition/partitioned_set.h"

namespace spindrift {

class PlainSet {
 public:
  struct Part {
    Part(Device& device, int device_number, const Schema& schema)
        : device_number(device_number), particles(device, schema) {}

    int device_number;
    ParticleSet particles;
  };

  // Has a part beside each of the liquid's partitions on this rank.
  PlainSet(const Model& model, const HostParticles& particles, PartitionedSet& liquid);
  PlainSet(const PlainSet&) = delete;
  PlainSet& operator=(const PlainSet&) = delete;

  auto begin() { return parts_.begin(); }
  auto end() { return parts_.end(); }
  const std::deque<Part>& parts() const { return parts_; }
  // With the dead that are still to be removed. The other ranks' are as of the last Recount.
  int64_t own_count() const;
  int64_t count() const { return own_count() + elsewhere_; }
  absl::Status Recount(Transport& transport);

  // Removes the dead once they are worth a pass.
  absl::Status CountDeaths(int64_t deaths);
  absl::Status RemoveDead();
  // Hands each to the part beside the liquid's partition that owns its cell.
  absl::Status FollowCells(PartitionedSet& liquid);

 private:
  // The model's, without the liquid's planes.
  Schema schema_;
  Attribute<int32_t> object_;
  std::deque<Part> parts_;
  std::vector<ParticleSet*> sets_;
  int64_t dead_ = 0, elsewhere_ = 0;
};

}  // namespace spindrift
