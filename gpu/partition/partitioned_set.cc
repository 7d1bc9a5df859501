#include "gpu/partition/partitioned_set.h"

#include <numeric>

#include "gpu/partition/cuts.h"

namespace spindrift {
namespace {

// A longer message is split into packets, so that their sizes fit in the 32-bit counts of MPI and
// of a kernel launch.
constexpr int64_t kMaxPacketWords = 1 << 26;
// The first cuts are chosen from about 2^kCutSampleBits particles, over all ranks.
constexpr int kCutSampleBits = 16;
constexpr size_t kKeysPerPage = 4096 / sizeof(CellKey);

}  // namespace

PartitionedSet::PartitionedSet(const Schema& schema, const CoreAttributes& core,
                               const HostParticles& particles, std::span<Device* const> devices,
                               const Partitioning& partitioning, Transport& transport)
    : schema_(schema),
      core_(core),
      state_columns_(schema.StateColumns()),
      partitioning_(partitioning),
      transport_(transport),
      sample_(std::in_place),
      counts_(partitioning.count) {
  const RankLayout rank_layout = transport.rank_layout();
  const int first = rank_layout.rank * partition_count() / rank_layout.ranks;
  const int own = (rank_layout.rank + 1) * partition_count() / rank_layout.ranks - first;
  for (int i = 0; i < own; ++i) {
    const int device = i * static_cast<int>(devices.size()) / own;
    // Any split will do, because the first migration sends each particle to its owner.
    const int64_t from = particles.count * i / own;
    partitions_
        .emplace_back(*devices[device], device, first + i, schema, partition_count(),
                      partitioning.needs_neighbor_lists)
        .particles.Upload(particles, from,
                          static_cast<int32_t>(particles.count * (i + 1) / own - from));
  }
  const int64_t stride = (particles.count * rank_layout.ranks >> kCutSampleBits) | 1;
  for (int64_t i = 0; partition_count() > 1 && i < particles.count; i += stride)
    sample_->push_back(KeyOf(CellOf(particles.Get(core.position, i))));
}

int64_t PartitionedSet::own_count() const {
  int64_t count = 0;
  for (const Partition& part : partitions_) count += part.particles.owned_count();
  return count;
}

double PartitionedSet::imbalance() const { return ImbalanceOf(counts_); }

absl::Status PartitionedSet::Recount() {
  ASSIGN_OR_RETURN(const int64_t total, transport_.AllReduceSum(own_count()));
  remote_count_ = total - own_count();
  return absl::OkStatus();
}

Partition* PartitionedSet::Find(int number) {
  const int index = number - partitions_[0].number;
  return index >= 0 && index < std::ssize(partitions_) ? &partitions_[index] : nullptr;
}

int PartitionedSet::RankOf(int number) const {
  return ((number + 1) * transport_.rank_layout().ranks - 1) / partition_count();
}

absl::Status PartitionedSet::ChooseCuts() {
  if (sample_) {
    RETURN_IF_ERROR(transport_.AllGather(*sample_));
    RETURN_IF_ERROR(Recount());
    ApplyCuts(EvenCuts(*std::exchange(sample_, std::nullopt), partition_count()), count());
    return absl::OkStatus();
  }
  const std::vector<int64_t> targets =
      partitioning_.balances ? ShiftedCuts(counts_) : std::vector<int64_t>();
  if (targets.empty()) return absl::OkStatus();
  // Each target is an index in the global order. The cut moves to the cell that the particle with
  // that index was in at the last sort.
  std::vector<CellKey> ends;
  for (Partition& part : partitions_) {
    const int64_t before = std::reduce(counts_.begin(), counts_.begin() + part.number);
    const auto first = std::ranges::lower_bound(targets, before);
    const std::span own(first, std::ranges::lower_bound(targets, before + part.sort.count()));
    // Each key starts on a page boundary, because the strict device guards downloads by the page.
    part.host_key.Resize(own.size() * kKeysPerPage);
    for (size_t i = 0; i < own.size(); ++i)
      part.host_key.DownloadAt(i * kKeysPerPage, part.sort.keys().data + (own[i] - before), 1);
  }
  for (Partition& part : partitions_) {
    ASSIGN_OR_RETURN(const auto keys, part.host_key.Await());
    for (size_t i = 0; i < keys.size(); i += kKeysPerPage) ends.push_back(keys[i]);
  }
  RETURN_IF_ERROR(transport_.AllGather(ends));
  std::ranges::sort(ends);
  ends.resize(partition_count(), kNoCell);
  ApplyCuts(std::move(ends), std::reduce(counts_.begin(), counts_.end()));
  return absl::OkStatus();
}

void PartitionedSet::ApplyCuts(std::vector<CellKey> ends, int64_t particles) {
  if (partitioning_.cuts_blocks_whole) AlignCuts(particles / partition_count(), ends);
  for (Partition& part : partitions_) {
    part.range_ends.Assign(ends);
    part.cells = {part.range_ends,
                  partition_count(),
                  {part.number == 0 ? 0 : ends[part.number - 1], ends[part.number]}};
  }
  cut_ends_ = std::move(ends);
}

absl::Status PartitionedSet::Migrate() {
  RETURN_IF_ERROR(ChooseCuts());
  return SendMigrants(state_columns_, {});
}

absl::Status PartitionedSet::MigrateSecondary(std::span<ParticleSet* const> secondary,
                                              std::span<const int> columns) {
  RETURN_IF_ERROR(SendMigrants(columns, secondary));
  for (Partition& part : partitions_) {
    ParticleSet& set = SetOf(part, secondary);
    part.device.Launch("partition.mark_sent", {0, part.migrants.total()},
                       MarkSent{part.migrants.items(), set[core_.object]});
  }
  return ParticleSet::RemoveNegative(secondary, core_.object);
}

// router_of(partition) returns that partition's router and the domain of the items to route.
template <class RouterOf>
absl::Status PartitionedSet::MakePlans(Payload payload, const RouterOf& router_of) {
  for (Partition& part : partitions_) {
    const auto [router, items] = router_of(part);
    PlanOf(part, payload).Count(router, items);
  }
  for (Partition& part : partitions_)
    RETURN_IF_ERROR(PlanOf(part, payload).List(router_of(part).first));
  for (Partition& part : partitions_) RETURN_IF_ERROR(PlanOf(part, payload).Finish());
  return ExchangeRoutes(payload);
}

absl::Status PartitionedSet::SendMigrants(std::span<const int> columns,
                                          std::span<ParticleSet* const> secondary) {
  RETURN_IF_ERROR(MakePlans(Payload::kMigrants, [&](Partition& part) {
    ParticleSet& set = SetOf(part, secondary);
    return std::pair(MigrantRouter{part.cells, set[core_.position]}, set.owned());
  }));
  for (Partition& part : partitions_)
    SetOf(part, secondary)
        .Append(CountIncoming(Payload::kMigrants, part.number, 0, partition_count()));
  return Transfer(Payload::kMigrants, columns, secondary);
}

absl::Status PartitionedSet::SortAll() {
  const auto sort = [&](Partition& part) {
    const int32_t staying = part.particles.owned_count() - part.migrants.total();
    part.sort.Sort(part.particles, core_, part.cells.own, staying);
  };
  for (Partition& part : partitions_) sort(part);
  // A single partition loses no particles if the sort guessed its key bits wrongly, so it can defer
  // the check to a later wait.
  if (partition_count() == 1) return absl::OkStatus();
  for (Partition& part : partitions_) {
    ASSIGN_OR_RETURN(const bool is_right, part.sort.Confirm());
    if (!is_right) sort(part);
  }
  return absl::OkStatus();
}

absl::Status PartitionedSet::FindNeighbors() {
  RETURN_IF_ERROR(SortAll());
  RETURN_IF_ERROR(MakePlans(Payload::kGhosts, [](Partition& part) {
    const int32_t count = part.sort.count();
    return std::pair(GhostRouter{part.cells, part.sort.keys(), count}, Domain{0, count});
  }));
  for (Partition& part : partitions_) {
    part.particles.Reorder(
        part.sort.order(), part.sort.count(),
        CountIncoming(Payload::kGhosts, part.number, 0, part.number),
        CountIncoming(Payload::kGhosts, part.number, part.number, partition_count()));
  }
  remote_count_ = std::reduce(counts_.begin(), counts_.end()) - own_count();
  RETURN_IF_ERROR(Transfer(Payload::kGhosts, state_columns_));
  for (Partition& part : partitions_)
    RETURN_IF_ERROR(part.neighbors.Start(part.particles, core_, part.sort));
  for (Partition& part : partitions_) {
    ASSIGN_OR_RETURN(const bool is_in_order, part.sort.Confirm());
    if (!is_in_order) return FindNeighbors();
    RETURN_IF_ERROR(part.neighbors.Finish(part.particles, core_, part.sort));
  }
  if (!overlaps() || !partitioning_.needs_neighbor_lists) return absl::OkStatus();
  for (Partition& part : partitions_) {
    const int32_t tiles = (part.neighbors.groups().end + kWarpSize - 1) / kWarpSize;
    part.borders.Reserve(tiles);
    part.device.Launch("partition.find_borders", {0, tiles},
                       MarkBorders{part.neighbors.view(), part.particles.owned(), part.borders});
  }
  return absl::OkStatus();
}

absl::Status PartitionedSet::Overlap(std::span<const int> columns, Pass pass) {
  const auto pass_over = [&](bool borders) {
    for (Partition& part : partitions_) {
      Domain groups = part.neighbors.groups();
      groups.marks = part.borders;
      groups.wanted_mark = borders ? 1 : 0;
      pass(part, groups);
    }
  };
  RETURN_IF_ERROR(StartTransfer(Payload::kGhosts, columns));
  pass_over(/*borders=*/false);
  RETURN_IF_ERROR(FinishTransfer(Payload::kGhosts, columns));
  pass_over(/*borders=*/true);
  return absl::OkStatus();
}

absl::Status PartitionedSet::ExchangeRoutes(Payload payload) {
  const bool ghosts = payload == Payload::kGhosts;
  std::vector<Route>& routes = ghosts ? ghost_routes_ : migrant_routes_;
  routes.clear();
  for (Partition& part : partitions_) {
    if (ghosts) routes.push_back({part.number, part.number, part.sort.count()});
    for (int to = 0; to < partition_count(); ++to) {
      if (const int32_t count = PlanOf(part, payload).count(to))
        routes.push_back({to, part.number, count});
    }
  }
  RETURN_IF_ERROR(transport_.AllGather(routes));
  if (ghosts) {
    ghost_count_ = 0;
    for (const Route& route : routes) {
      if (route.from == route.to) counts_[route.to] = route.count;
      if (route.from != route.to) ghost_count_ += route.count;
    }
  }
  std::erase_if(routes, [&](const Route& route) {
    return route.from == route.to || (Find(route.from) == nullptr && Find(route.to) == nullptr);
  });
  std::ranges::sort(routes);
  return absl::OkStatus();
}

int32_t PartitionedSet::CountIncoming(Payload payload, int destination, int first, int last) const {
  int32_t count = 0;
  for (const Route& route : payload == Payload::kGhosts ? ghost_routes_ : migrant_routes_) {
    if (route.to == destination && route.from >= first && route.from < last) count += route.count;
  }
  return count;
}

absl::Status PartitionedSet::Transfer(Payload payload, std::span<const int> columns,
                                      std::span<ParticleSet* const> secondary) {
  RETURN_IF_ERROR(StartTransfer(payload, columns, secondary));
  return FinishTransfer(payload, columns, secondary);
}

absl::Status PartitionedSet::StartTransfer(Payload payload, std::span<const int> columns,
                                           std::span<ParticleSet* const> secondary) {
  const bool ghosts = payload == Payload::kGhosts;
  const auto row_words = std::ssize(columns);
  RETURN_IF_ERROR(transport_.AwaitSent());
  for (Partition& part : partitions_) {
    const SendPlan& plan = PlanOf(part, payload);
    part.inbox.Reserve(row_words * CountIncoming(payload, part.number, 0, partition_count()));
    part.outbox.Reserve(row_words * plan.total());
    // The items of a ghost plan count from the first owned slot, and those of a migration plan
    // count from slot zero.
    const int32_t base = ghosts ? part.particles.owned().begin : 0;
    part.device.Launch(
        "partition.pack", {0, plan.total()},
        PackMessages{plan.items(), SetOf(part, secondary).List(columns, base), part.outbox});
  }
  packets_.clear();
  int64_t received = 0;
  std::optional<int32_t> last_to;
  for (const Route& route : ghosts ? ghost_routes_ : migrant_routes_) {
    Partition* source = Find(route.from);
    Partition* destination = Find(route.to);
    if (std::exchange(last_to, route.to) != route.to) received = 0;
    const int64_t words = row_words * route.count;
    for (int64_t done = 0; done < words; done += kMaxPacketWords) {
      Packet& packet = packets_.emplace_back(
          Packet{.words = static_cast<int32_t>(Min(words - done, kMaxPacketWords)),
                 .other_rank = RankOf(source == nullptr ? route.from : route.to)});
      if (source != nullptr) {
        packet.source = &source->device;
        packet.from =
            source->outbox.data() + row_words * PlanOf(*source, payload).start(route.to) + done;
      }
      if (destination != nullptr) {
        packet.destination = &destination->device;
        packet.to = destination->inbox.data() + received + done;
      }
    }
    received += words;
  }
  return transport_.Start(packets_);
}

// The partitions' ranges of cells ascend, so placing the ghosts around the owned particles in the
// order of their senders keeps the global order. Migrants take the last slots.
absl::Status PartitionedSet::FinishTransfer(Payload payload, std::span<const int> columns,
                                            std::span<ParticleSet* const> secondary) {
  RETURN_IF_ERROR(transport_.Finish());
  for (Partition& part : partitions_) {
    ParticleSet& set = SetOf(part, secondary);
    const int32_t count = CountIncoming(payload, part.number, 0, partition_count());
    const Domain kept =
        payload == Payload::kGhosts ? set.owned() : Domain{0, set.owned().end - count};
    part.device.Launch("partition.unpack", {0, count},
                       UnpackMessages{part.inbox, kept, set.List(columns)});
  }
  return absl::OkStatus();
}

}  // namespace spindrift
