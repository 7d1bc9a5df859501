// Domain decomposition of a particle set along the space-filling curve of cell keys. Each partition
// owns a contiguous range of cells, and holds ghost copies of the particles in the adjacent cells.
// A single partition runs the same code, with nothing to exchange. Each rank has a contiguous run
// of the partitions, and makes the same calls as the other ranks.
//
// No result depends on the cuts, because every owned particle sees the same neighbours in the same
// order.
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
  Partition(Device& device, int device_number, int number, const Schema& schema, int partitions,
            bool needs_lists)
      : device(device),
        device_number(device_number),
        number(number),
        particles(device, schema),
        neighbors(device, needs_lists),
        range_ends(device),
        sort(device),
        host_key(device),
        migrants(device, partitions),
        ghosts(device, partitions),
        borders(device),
        outbox(device),
        inbox(device) {}

  Device& device;
  // `device_number` indexes this rank's devices, and `number` indexes the partitions of all ranks.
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
  // Flags the groups that have a ghost for a neighbour; see MarkBorders.
  Buffer<int32_t> borders;
  Buffer<uint32_t> outbox, inbox;
};

struct Partitioning {
  // The number of partitions over all ranks. Each rank needs at least one.
  int count = 1;
  // Whether the cuts move to balance the load, or stay where they are first placed.
  bool balances = true;
  // Whether the cuts must lie between blocks, as the grid's do.
  bool cuts_blocks_whole = false;
  // Without this the particles have only their cell index.
  bool needs_neighbor_lists = true;
};

class PartitionedSet {
 public:
  using Pass = absl::FunctionRef<void(Partition&, const Domain& groups)>;

  // `particles` are this rank's initial particles, which may lie anywhere in space. The rank's
  // partitions are assigned to `devices` in contiguous runs. The schema, the devices and the
  // transport must outlive the set.
  PartitionedSet(const Schema& schema, const CoreAttributes& core, const HostParticles& particles,
                 std::span<Device* const> devices, const Partitioning& partitioning,
                 Transport& transport);

  // Iteration covers this rank's partitions only.
  auto begin() { return partitions_.begin(); }
  auto end() { return partitions_.end(); }
  auto begin() const { return partitions_.begin(); }
  auto end() const { return partitions_.end(); }
  int64_t own_count() const;
  Transport& transport() const { return transport_; }

  // These figures cover all ranks. The other ranks' particles are counted as of the last
  // FindNeighbors or Recount.
  int partition_count() const { return partitioning_.count; }
  int64_t count() const { return own_count() + remote_count_; }
  int64_t ghost_count() const { return ghost_count_; }
  double imbalance() const;
  // One past the last cell of each partition, as of the last Migrate.
  std::span<const CellKey> cut_ends() const { return cut_ends_; }
  static KeyRange RangeOf(const Partition& part) { return part.cells.own; }
  absl::Status Recount();

  // Moves the cuts, and sends the particles that lie outside their partition's cells to their
  // owners.
  absl::Status Migrate();
  // Sorts the particles, rebuilds the ghosts with their state attributes, and builds the neighbour
  // lists. Call it after Migrate.
  absl::Status FindNeighbors();

  // Migrates a secondary set, which has no ghosts and has one ParticleSet for each of this rank's
  // partitions. Each of its particles goes to the partition that owns its cell. Those whose
  // `object` is negative are dropped.
  absl::Status MigrateSecondary(std::span<ParticleSet* const> secondary,
                                std::span<const int> columns);

  // Copies attributes from owners to their ghosts.
  template <class... T>
  absl::Status RefreshGhosts(Attribute<T>... attributes) {
    if (partition_count() == 1) return absl::OkStatus();
    return Transfer(Payload::kGhosts, ColumnsOf(attributes...));
  }
  // Refreshes the ghosts' `attribute`, and runs `pass` on every group. Where communication can
  // overlap with compute, the groups that have no ghost for a neighbour run while the ghosts are in
  // flight.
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
  absl::StatusOr<Tally> ReduceTallies() { return transport_.ReduceTallies(); }

 private:
  enum class Payload { kMigrants, kGhosts };
  // `count` particles go from one partition to another. If `to` and `from` are the same, it is the
  // number that the partition owns.
  struct Route {
    int32_t to, from, count;

    auto operator<=>(const Route&) const = default;
  };

  absl::Status ChooseCuts();
  // `particles` is the count over all ranks.
  void ApplyCuts(std::vector<CellKey> ends, int64_t particles);
  // Builds the routes from the finished send plans, and exchanges them with the other ranks.
  absl::Status ExchangeRoutes(Payload payload);
  // How many particles the partitions numbered in [first, last) send to `destination`.
  int32_t CountIncoming(Payload payload, int destination, int first, int last) const;
  template <class RouterOf>
  absl::Status MakePlans(Payload payload, const RouterOf& router_of);
  absl::Status SortAll();
  // These move the particles of `secondary` or, if that is empty, those of the partitions
  // themselves.
  absl::Status Transfer(Payload payload, std::span<const int> columns,
                        std::span<ParticleSet* const> secondary = {});
  absl::Status FinishTransfer(Payload payload, std::span<const int> columns,
                              std::span<ParticleSet* const> secondary = {});
  absl::Status StartTransfer(Payload payload, std::span<const int> columns,
                             std::span<ParticleSet* const> secondary = {});
  absl::Status SendMigrants(std::span<const int> columns, std::span<ParticleSet* const> secondary);
  absl::Status Overlap(std::span<const int> columns, Pass pass);

  bool overlaps() const { return partition_count() > 1 && transport_.can_overlap(); }
  static SendPlan& PlanOf(Partition& part, Payload payload) {
    return payload == Payload::kGhosts ? part.ghosts : part.migrants;
  }
  ParticleSet& SetOf(Partition& part, std::span<ParticleSet* const> secondary) const {
    return secondary.empty() ? part.particles : *secondary[part.number - partitions_[0].number];
  }
  // Returns null for a partition of another rank.
  Partition* Find(int number);
  int RankOf(int number) const;

  const Schema& schema_;
  CoreAttributes core_;
  std::vector<int> state_columns_;
  const Partitioning partitioning_;
  Transport& transport_;
  std::deque<Partition> partitions_;
  // A sample of the cell keys of this rank's particles, which is kept until the first cuts are
  // made.
  std::optional<std::vector<CellKey>> sample_;
  // The routes that start or end on this rank, sorted by destination and then by source.
  std::vector<Route> migrant_routes_, ghost_routes_;
  // How many particles each partition owned after the last sort.
  std::vector<int64_t> counts_;
  std::vector<CellKey> cut_ends_;
  int64_t remote_count_ = 0, ghost_count_ = 0;
  std::vector<Packet> packets_;
};

}  // namespace spindrift
