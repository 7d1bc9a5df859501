#include "gpu/partition/partitioned_set.h"

#include <numeric>

#include "gpu/particles/plane_kernels.h"
#include "gpu/partition/cuts.h"

namespace spindrift {

PartitionedSet::PartitionedSet(const Schema& schema, const CoreAttributes& core,
                               const HostParticles& particles, std::span<Device* const> devices,
                               const Partitioning& partitioning, Transport& transport)
    : schema_(schema),
      core_(core),
      state_planes_(schema.StatePlanes()),
      partitioning_(partitioning),
      transport_(transport),
      sample_(std::in_place),
      counts_(partitioning.count) {
  const Hand hand = transport.hand();
  const int first = hand.rank * partition_count() / hand.ranks;
  const int own = (hand.rank + 1) * partition_count() / hand.ranks - first;
  for (int i = 0; i < own; ++i) {
    const int device = i * static_cast<int>(devices.size()) / own;
    // Any share will do: the first migration sends each particle to its owner.
    const int64_t from = particles.count * i / own;
    partitions_.emplace_back(*devices[device], device, first + i, schema, partition_count())
        .particles.Upload(particles, from,
                          static_cast<int32_t>(particles.count * (i + 1) / own - from));
  }
  const int64_t stride = (particles.count * hand.ranks >> 16) | 1;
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
  SD_ASSIGN(const int64_t total, transport_.Sum(own_count()));
  elsewhere_ = total - own_count();
  return absl::OkStatus();
}

Partition* PartitionedSet::Find(int number) {
  const int index = number - partitions_[0].number;
  return index >= 0 && index < std::ssize(partitions_) ? &partitions_[index] : nullptr;
}

int PartitionedSet::RankOf(int number) const {
  return ((number + 1) * transport_.hand().ranks - 1) / partition_count();
}

absl::Status PartitionedSet::ChooseCuts() {
  if (sample_) {
    SD_TRY(transport_.Gather(*sample_));
    Cut(EvenCuts(*std::exchange(sample_, std::nullopt), partition_count()));
    return absl::OkStatus();
  }
  const std::vector<int64_t> places =
      partitioning_.balances ? ShiftedCuts(counts_) : std::vector<int64_t>();
  if (places.empty()) return absl::OkStatus();
  // A cut goes to the cell that the particle at its place had at the last sort.
  std::vector<CellKey> ends;
  for (Partition& part : partitions_) {
    const int64_t before = std::reduce(counts_.begin(), counts_.begin() + part.number);
    for (const int64_t place : places) {
      if (place < before || place >= before + part.sort.count()) continue;
      SD_ASSIGN(const auto key, part.host_key.Read(part.sort.keys().data + (place - before), 1));
      ends.push_back(key[0]);
    }
  }
  SD_TRY(transport_.Gather(ends));
  std::ranges::sort(ends);
  ends.resize(partition_count(), kNoCell);
  Cut(ends);
  return absl::OkStatus();
}

void PartitionedSet::Cut(const std::vector<CellKey>& ends) {
  for (Partition& part : partitions_) {
    part.range_ends.Assign(ends);
    part.cells = {part.range_ends,
                  partition_count(),
                  {part.number == 0 ? 0 : ends[part.number - 1], ends[part.number]}};
  }
}

absl::Status PartitionedSet::Migrate() {
  SD_TRY(ChooseCuts());
  return SendMigrants(state_planes_, {});
}

absl::Status PartitionedSet::MigrateGuests(std::span<ParticleSet* const> guests,
                                           std::span<const int> planes) {
  SD_TRY(SendMigrants(planes, guests));
  for (Partition& part : partitions_) {
    ParticleSet& set = SetOf(part, guests);
    part.device.Launch("partition.mark_sent", {0, part.migrants.total()},
                       MarkSent{part.migrants.items(), set[core_.object]});
    SD_TRY(set.RemoveNegative(core_.object));
  }
  return absl::OkStatus();
}

absl::Status PartitionedSet::SendMigrants(std::span<const int> planes,
                                          std::span<ParticleSet* const> guests) {
  for (Partition& part : partitions_) {
    ParticleSet& set = SetOf(part, guests);
    SD_TRY(part.migrants.Make(MigrantRouter{part.cells, set[core_.position]}, set.owned()));
  }
  SD_TRY(ShareRoutes(Cargo::kMigrants));
  for (Partition& part : partitions_) {
    part.arrival_slot =
        SetOf(part, guests).Append(Arrivals(Cargo::kMigrants, part.number, 0, partition_count()));
  }
  SD_TRY(StartTransfer(Cargo::kMigrants, planes, guests));
  return transport_.Finish();
}

absl::Status PartitionedSet::FindNeighbors() {
  for (Partition& part : partitions_) {
    const int32_t staying = part.particles.owned_count() - part.migrants.total();
    part.sort.Sort(part.particles, core_, part.cells.own, staying);
  }
  for (Partition& part : partitions_) {
    const int32_t count = part.sort.count();
    SD_TRY(part.ghosts.Make(GhostRouter{part.cells, part.sort.keys(), count}, {0, count}));
  }
  SD_TRY(ShareRoutes(Cargo::kGhosts));
  for (Partition& part : partitions_) {
    part.particles.Reorder(part.sort.order(), part.sort.count(),
                           Arrivals(Cargo::kGhosts, part.number, 0, part.number),
                           Arrivals(Cargo::kGhosts, part.number, part.number, partition_count()));
  }
  elsewhere_ = std::reduce(counts_.begin(), counts_.end()) - own_count();
  SD_TRY(StartTransfer(Cargo::kGhosts, state_planes_));
  SD_TRY(transport_.Finish());
  for (Partition& part : partitions_) {
    SD_TRY(part.neighbors.Build(part.particles, core_, part.sort));
    if (!transport_.is_alone()) SD_TRY(part.interior.Find(part.neighbors, part.particles.owned()));
  }
  return absl::OkStatus();
}

absl::Status PartitionedSet::Overlap(std::span<const int> planes, Pass pass) {
  SD_TRY(StartTransfer(Cargo::kGhosts, planes));
  for (Partition& part : partitions_) {
    for (const Domain& groups : part.interior.inner()) pass(part, groups);
  }
  SD_TRY(transport_.Finish());
  for (Partition& part : partitions_) {
    for (const Domain& groups : part.interior.outer()) pass(part, groups);
  }
  return absl::OkStatus();
}

absl::Status PartitionedSet::ShareRoutes(Cargo cargo) {
  const bool ghosts = cargo == Cargo::kGhosts;
  std::vector<Route>& routes = ghosts ? ghost_routes_ : migrant_routes_;
  routes.clear();
  for (const Partition& part : partitions_) {
    if (ghosts) routes.push_back({part.number, part.number, part.sort.count()});
    for (int to = 0; to < partition_count(); ++to) {
      if (const int32_t count = PlanOf(part, cargo).count(to))
        routes.push_back({to, part.number, count});
    }
  }
  SD_TRY(transport_.Gather(routes));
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

int32_t PartitionedSet::Arrivals(Cargo cargo, int destination, int first, int last) const {
  int32_t count = 0;
  for (const Route& route : cargo == Cargo::kGhosts ? ghost_routes_ : migrant_routes_) {
    if (route.to == destination && route.from >= first && route.from < last) count += route.count;
  }
  return count;
}

absl::Status PartitionedSet::StartTransfer(Cargo cargo, std::span<const int> planes,
                                           std::span<ParticleSet* const> guests) {
  const bool ghosts = cargo == Cargo::kGhosts;
  SD_TRY(transport_.Reclaim());
  for (Partition& source : partitions_) {
    const SendPlan& plan = PlanOf(source, cargo);
    // A ghost plan counts from the first owned slot, a migration plan from slot zero.
    const int32_t base = ghosts ? source.particles.owned().begin : 0;
    source.outbox.Reserve(planes.size() * plan.total());
    for (size_t i = 0; i < planes.size(); ++i) {
      source.device.Launch("partition.pack", {0, plan.total()},
                           GatherPlane{plan.items(),
                                       {SetOf(source, guests).plane(planes[i]).data + base},
                                       {source.outbox.data() + i * plan.total()}});
    }
  }
  parcels_.clear();
  int32_t slot = 0;
  int32_t last_to = -1;
  for (const Route& route : ghosts ? ghost_routes_ : migrant_routes_) {
    Partition* source = Find(route.from);
    Partition* destination = Find(route.to);
    if (destination != nullptr) {
      if (std::exchange(last_to, route.to) != route.to)
        slot = ghosts ? 0 : destination->arrival_slot;
      // Ranges are in order, so ghosts placed by sender around the owned ones are in order too.
      if (ghosts && route.from > route.to) slot = Max(slot, destination->particles.owned().end);
    }
    for (size_t i = 0; i < planes.size(); ++i) {
      Parcel& parcel = parcels_.emplace_back(Parcel{
          .words = route.count, .other_rank = RankOf(source == nullptr ? route.from : route.to)});
      if (source != nullptr) {
        const SendPlan& plan = PlanOf(*source, cargo);
        parcel.source = &source->device;
        parcel.from = source->outbox.data() + i * plan.total() + plan.start(route.to);
      }
      if (destination != nullptr) {
        parcel.destination = &destination->device;
        parcel.to = SetOf(*destination, guests).plane(planes[i]).data + slot;
      }
    }
    slot += route.count;
  }
  return transport_.Start(parcels_);
}

}  // namespace spindrift
