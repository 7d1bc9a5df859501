// The set of plain particles, which feel no neighbours. They are not sorted, and each stays on the
// partition that it was first assigned to, unless it must sample the liquid. No result depends on
// their order.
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

  // Makes one part for each of the liquid's partitions on this rank, on the same device.
  PlainSet(const Model& model, const HostParticles& particles, PartitionedSet& liquid);
  PlainSet(const PlainSet&) = delete;
  PlainSet& operator=(const PlainSet&) = delete;

  auto begin() { return parts_.begin(); }
  auto end() { return parts_.end(); }
  const std::deque<Part>& parts() const { return parts_; }
  // Both counts include the dead that are still to be removed. `own_count` covers this rank, and
  // `count` adds the other ranks' particles as of the last Recount.
  int64_t own_count() const;
  int64_t count() const { return own_count() + other_ranks_count_; }
  absl::Status Recount(Transport& transport);

  // Adds to the count of the dead, and removes them once there are enough to be worth a pass.
  absl::Status CountDeaths(int64_t deaths);
  absl::Status RemoveDead();
  // Migrates each particle to the part that matches the liquid partition which owns its cell.
  absl::Status MigrateToLiquidCells(PartitionedSet& liquid);

 private:
  // The model's schema, without the columns of liquids and solids.
  Schema schema_;
  Attribute<int32_t> object_;
  std::deque<Part> parts_;
  std::vector<ParticleSet*> sets_;
  int64_t dead_ = 0, other_ranks_count_ = 0;
};

}  // namespace spindrift
