// A particle set cut in space. Each partition owns a contiguous range of cells and holds ghosts of
// the cells beside them. One partition is the same code with nobody to talk to.
//
// Nothing computed on it depends on the cuts: every owned particle sees the same neighbours in the
// same order.
#pragma once

#include <deque>
#include <vector>

#include "gpu/neighbors/cell_sort.h"
#include "gpu/neighbors/neighbor_lists.h"
#include "gpu/partition/send_plan.h"
#include "gpu/partition/transport.h"

namespace spindrift {

struct Partition {
  Partition(Device& device, int device_number, const Schema& schema, int partitions)
      : device(device),
        device_number(device_number),
        particles(device, schema),
        neighbors(device),
        range_ends(device),
        sort(device),
        migrants(device, partitions),
        ghosts(device, partitions),
        outbox(device) {}

  Device& device;
  int device_number;
  ParticleSet particles;
  NeighborLists neighbors;

 private:
  friend class PartitionedSet;

  Ownership cells = {};
  Buffer<CellKey> range_ends;
  CellSort sort;
  SendPlan migrants, ghosts;
  Buffer<uint32_t> outbox;
  // Where the next particles to arrive are put.
  int32_t arrival_slot = 0;
};

class PartitionedSet {
 public:
  // Cuts `particles` into equal shares and deals runs of partitions to the devices. The schema, the
  // devices and the transport must outlive the set.
  PartitionedSet(const Schema& schema, const CoreAttributes& core, const HostParticles& particles,
                 std::span<Device* const> devices, int partitions, Transport& transport);

  auto begin() { return partitions_.begin(); }
  auto end() { return partitions_.end(); }
  auto begin() const { return partitions_.begin(); }
  auto end() const { return partitions_.end(); }
  int64_t count() const;
  int64_t ghost_count() const;

  // Hands particles that have left their partition's cells to their new owners.
  absl::Status Migrate();
  // After Migrate: sorts, renews the ghosts with their state attributes, and finds neighbours.
  absl::Status FindNeighbors();

  // For another set, with a part beside each partition and no ghosts: hands its particles to the
  // parts beside the owners of their cells. Those whose object is negative are dropped.
  absl::Status MigrateGuests(std::span<ParticleSet* const> guests, std::span<const int> planes);

  // Copies attributes from owners to their ghosts.
  template <class... T>
  absl::Status RefreshGhosts(Attribute<T>... attributes) {
    if (partitions_.size() == 1) return absl::OkStatus();
    return Transfer(Traffic::kGhosts, PlanesOf(attributes...));
  }

  // Waits, and returns what the kernels of all partitions have tallied.
  absl::StatusOr<Tally> Collect() { return transport_.Collect(); }

 private:
  enum class Traffic { kMigrants, kGhosts };

  static const SendPlan& PlanOf(const Partition& partition, Traffic traffic);
  // How many particles the partitions numbered in [first, last) send to `destination`.
  int32_t Arrivals(Traffic traffic, int destination, int first, int last) const;
  // Among the guests, if there are any.
  absl::Status Transfer(Traffic traffic, std::span<const int> planes,
                        std::span<ParticleSet* const> guests = {});
  absl::Status SendMigrants(std::span<const int> planes, std::span<ParticleSet* const> guests);
  ParticleSet& SetOf(int partition, std::span<ParticleSet* const> guests) {
    return guests.empty() ? partitions_[partition].particles : *guests[partition];
  }
  int size() const { return static_cast<int>(partitions_.size()); }

  const Schema& schema_;
  CoreAttributes core_;
  std::vector<int> state_planes_;
  Transport& transport_;
  std::deque<Partition> partitions_;
  std::vector<Parcel> parcels_;
};

}  // namespace spindrift
