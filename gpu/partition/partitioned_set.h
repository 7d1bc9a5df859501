// A particle set cut in space. Each partition owns a contiguous range of cells and holds ghosts of
// the cells beside them. One partition is the same code with nobody to talk to. Each rank has a run
// of the partitions, and makes the same calls as the others.
//
// Nothing computed on it depends on the cuts: every owned particle sees the same neighbours in the
// same order.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "gpu/neighbors/cell_sort.h"
#include "gpu/neighbors/neighbor_lists.h"
#include "gpu/partition/send_plan.h"
#include "gpu/partition/transport.h"

namespace spindrift {

struct Partition {
  Partition(Device& device, int device_number, int number, const Schema& schema, int partitions)
      : device(device),
        device_number(device_number),
        number(number),
        particles(device, schema),
        neighbors(device),
        range_ends(device),
        sort(device),
        host_key(device),
        migrants(device, partitions),
        ghosts(device, partitions),
        borders(device),
        outbox(device),
        inbox(device) {}

  Device& device;
  // Among this rank's devices, and among all ranks' partitions.
  int device_number, number;
  ParticleSet particles;
  NeighborLists neighbors;

 private:
  friend class PartitionedSet;

  Ownership cells = {};
  Buffer<CellKey> range_ends;
  CellSort sort;
  HostBuffer<CellKey> host_key;
  SendPlan migrants, ghosts;
  // See MarkBorders.
  Buffer<int32_t> borders;
  Buffer<uint32_t> outbox, inbox;
};

struct Partitioning {
  // Of all the ranks together: at least one for each.
  int count = 1;
  // Whether the cuts follow the particles, or stay where they are first put.
  bool balances = true;
};

class PartitionedSet {
 public:
  using Pass = absl::FunctionRef<void(Partition&, const Domain& groups)>;

  // `particles` are this rank's, wherever they lie. It deals runs of its partitions to the devices.
  // The schema, the devices and the transport must outlive the set.
  PartitionedSet(const Schema& schema, const CoreAttributes& core, const HostParticles& particles,
                 std::span<Device* const> devices, const Partitioning& partitioning,
                 Transport& transport);

  // This rank's partitions.
  auto begin() { return partitions_.begin(); }
  auto end() { return partitions_.end(); }
  auto begin() const { return partitions_.begin(); }
  auto end() const { return partitions_.end(); }
  int64_t own_count() const;
  Transport& transport() const { return transport_; }

  // Of all the ranks. The others' particles are as of the last FindNeighbors or Recount.
  int partition_count() const { return partitioning_.count; }
  int64_t count() const { return own_count() + elsewhere_; }
  int64_t ghost_count() const { return ghost_count_; }
  double imbalance() const;
  absl::Status Recount();

  // Shifts the cuts, and hands the particles outside their partition's cells to their owners.
  absl::Status Migrate();
  // After Migrate: sorts, renews the ghosts with their state attributes, and finds neighbours.
  absl::Status FindNeighbors();

  // For another set, with a part beside each partition and no ghosts: hands its particles to the
  // parts beside the owners of their cells. Those whose object is negative are dropped.
  absl::Status MigrateGuests(std::span<ParticleSet* const> guests, std::span<const int> columns);

  // Copies attributes from owners to their ghosts.
  template <class... T>
  absl::Status RefreshGhosts(Attribute<T>... attributes) {
    if (partition_count() == 1) return absl::OkStatus();
    return Transfer(Cargo::kGhosts, ColumnsOf(attributes...));
  }
  // The same, and then `pass` over every group. Groups that need no ghost go while those travel.
  template <class T>
  absl::Status RefreshGhostsFor(Attribute<T> attribute, Pass pass) {
    if (!overlaps()) {
      RETURN_IF_ERROR(RefreshGhosts(attribute));
      for (Partition& part : partitions_) pass(part, part.neighbors.groups());
      return absl::OkStatus();
    }
    return Overlap(ColumnsOf(attribute), pass);
  }

  // See Device::EndRound.
  void EndRound() {
    for (Partition& part : partitions_) part.device.EndRound();
  }
  // Waits, and returns what the kernels of all partitions have tallied.
  absl::StatusOr<Tally> Collect() { return transport_.Collect(); }

 private:
  enum class Cargo { kMigrants, kGhosts };
  // So many particles go from one partition to another, or where the two are the same, stay.
  struct Route {
    int32_t to, from, count;

    auto operator<=>(const Route&) const = default;
  };

  absl::Status ChooseCuts();
  void Cut(const std::vector<CellKey>& ends);
  // Once the plans are made, tells the other ranks of them.
  absl::Status ShareRoutes(Cargo cargo);
  // How many particles the partitions numbered in [first, last) send to `destination`.
  int32_t Arrivals(Cargo cargo, int destination, int first, int last) const;
  template <class RouterOf>
  absl::Status MakePlans(Cargo cargo, const RouterOf& router_of);
  absl::Status SortAll();
  // Among the guests, if there are any.
  absl::Status Transfer(Cargo cargo, std::span<const int> columns,
                        std::span<ParticleSet* const> guests = {});
  absl::Status FinishTransfer(Cargo cargo, std::span<const int> columns,
                              std::span<ParticleSet* const> guests = {});
  absl::Status StartTransfer(Cargo cargo, std::span<const int> columns,
                             std::span<ParticleSet* const> guests = {});
  absl::Status SendMigrants(std::span<const int> columns, std::span<ParticleSet* const> guests);
  absl::Status Overlap(std::span<const int> columns, Pass pass);

  bool overlaps() const { return partition_count() > 1 && transport_.takes_time(); }
  static SendPlan& PlanOf(Partition& part, Cargo cargo) {
    return cargo == Cargo::kGhosts ? part.ghosts : part.migrants;
  }
  ParticleSet& SetOf(Partition& part, std::span<ParticleSet* const> guests) const {
    return guests.empty() ? part.particles : *guests[part.number - partitions_[0].number];
  }
  // Null for another rank's.
  Partition* Find(int number);
  int RankOf(int number) const;

  const Schema& schema_;
  CoreAttributes core_;
  std::vector<int> state_columns_;
  const Partitioning partitioning_;
  Transport& transport_;
  std::deque<Partition> partitions_;
  // Of this rank's particles, until the first cuts are made.
  std::optional<std::vector<CellKey>> sample_;
  // Those with an end on this rank, in order.
  std::vector<Route> migrant_routes_, ghost_routes_;
  // What each partition owned after the last sort.
  std::vector<int64_t> counts_;
  int64_t elsewhere_ = 0, ghost_count_ = 0;
  std::vector<Packet> packets_;
};

}  // namespace spindrift
