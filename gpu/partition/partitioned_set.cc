#include "gpu/partition/partitioned_set.h"

#include "gpu/particles/plane_kernels.h"

namespace spindrift {
namespace {

// One past the last cell of each partition, from quantiles of a sample of the particles.
std::vector<CellKey> EvenCuts(const HostParticles& particles, Attribute<Position> position,
                              int partitions) {
  std::vector<CellKey> ends(partitions, kNoCell);
  if (partitions == 1 || particles.count == 0) return ends;
  std::vector<CellKey> sample;
  const int64_t stride = (particles.count >> 16) | 1;
  for (int64_t i = 0; i < particles.count; i += stride) {
    sample.push_back(KeyOf(CellOf(particles.Get(position, i))));
  }
  std::ranges::sort(sample);
  for (int i = 1; i < partitions; ++i) ends[i - 1] = sample[sample.size() * i / partitions];
  return ends;
}

}  // namespace

PartitionedSet::PartitionedSet(const Schema& schema, const CoreAttributes& core,
                               const HostParticles& particles, std::span<Device* const> devices,
                               int partitions, Transport& transport)
    : schema_(schema), core_(core), state_planes_(schema.StatePlanes()), transport_(transport) {
  const std::vector<CellKey> ends = EvenCuts(particles, core.position, partitions);
  for (int i = 0; i < partitions; ++i) {
    const int device = i * static_cast<int>(devices.size()) / partitions;
    Partition& part = partitions_.emplace_back(*devices[device], device, schema, partitions);
    part.range_ends.Assign(ends);
    part.cells = {part.range_ends, partitions, {i == 0 ? 0 : ends[i - 1], ends[i]}};
    // Any share will do: the first migration sends each particle to its owner.
    const int64_t first = particles.count * i / partitions;
    const int64_t last = particles.count * (i + 1) / partitions;
    part.particles.Upload(particles, first, static_cast<int32_t>(last - first));
  }
}

int64_t PartitionedSet::ghost_count() const {
  int64_t ghosts = 0;
  for (const Partition& part : partitions_) ghosts += part.particles.ghost_count();
  return ghosts;
}

int64_t PartitionedSet::count() const {
  int64_t count = 0;
  for (const Partition& part : partitions_) count += part.particles.owned_count();
  return count;
}

absl::Status PartitionedSet::Migrate() { return SendMigrants(state_planes_, {}); }

absl::Status PartitionedSet::MigrateGuests(std::span<ParticleSet* const> guests,
                                           std::span<const int> planes) {
  if (size() == 1) return absl::OkStatus();
  SD_TRY(SendMigrants(planes, guests));
  for (int i = 0; i < size(); ++i) {
    const SendPlan& sent = partitions_[i].migrants;
    guests[i]->device().Launch("partition.mark_sent", {0, sent.total()},
                               MarkSent{sent.items(), (*guests[i])[core_.object]});
    SD_TRY(guests[i]->RemoveNegative(core_.object));
  }
  return absl::OkStatus();
}

absl::Status PartitionedSet::SendMigrants(std::span<const int> planes,
                                          std::span<ParticleSet* const> guests) {
  for (int i = 0; i < size(); ++i) {
    Partition& part = partitions_[i];
    ParticleSet& set = SetOf(i, guests);
    SD_TRY(part.migrants.Make(MigrantRouter{part.cells, set[core_.position]}, set.owned()));
  }
  for (int i = 0; i < size(); ++i) {
    partitions_[i].arrival_slot =
        SetOf(i, guests).Append(Arrivals(Traffic::kMigrants, i, 0, size()));
  }
  return Transfer(Traffic::kMigrants, planes, guests);
}

absl::Status PartitionedSet::FindNeighbors() {
  for (Partition& part : partitions_) {
    const int32_t staying = part.particles.owned_count() - part.migrants.total();
    part.sort.Sort(part.particles, core_, part.cells.own, staying);
  }
  for (Partition& part : partitions_) {
    SD_TRY(part.ghosts.Make(GhostRouter{part.cells, part.sort.keys()}, {0, part.sort.count()}));
  }
  for (int i = 0; i < size(); ++i) {
    Partition& part = partitions_[i];
    part.particles.Reorder(part.sort.order(), part.sort.count(),
                           Arrivals(Traffic::kGhosts, i, 0, i),
                           Arrivals(Traffic::kGhosts, i, i + 1, size()));
  }
  SD_TRY(Transfer(Traffic::kGhosts, state_planes_));
  for (Partition& part : partitions_) {
    SD_TRY(part.neighbors.Build(part.particles, core_.position,
                                part.sort.KeysWithGhosts(part.particles, core_)));
  }
  return absl::OkStatus();
}

const SendPlan& PartitionedSet::PlanOf(const Partition& partition, Traffic traffic) {
  return traffic == Traffic::kGhosts ? partition.ghosts : partition.migrants;
}

int32_t PartitionedSet::Arrivals(Traffic traffic, int destination, int first, int last) const {
  int32_t count = 0;
  for (int i = first; i < last; ++i) count += PlanOf(partitions_[i], traffic).count(destination);
  return count;
}

absl::Status PartitionedSet::Transfer(Traffic traffic, std::span<const int> planes,
                                      std::span<ParticleSet* const> guests) {
  const bool ghosts = traffic == Traffic::kGhosts;
  for (int from = 0; from < size(); ++from) {
    Partition& source = partitions_[from];
    const SendPlan& plan = PlanOf(source, traffic);
    // A ghost plan counts from the first owned slot, a migration plan from slot zero.
    const int32_t base = ghosts ? source.particles.owned().begin : 0;
    source.outbox.Reserve(planes.size() * plan.total());
    for (size_t i = 0; i < planes.size(); ++i) {
      source.device.Launch("partition.pack", {0, plan.total()},
                           GatherPlane{plan.items(),
                                       {SetOf(from, guests).plane(planes[i]).data + base},
                                       {source.outbox.data() + i * plan.total()}});
    }
  }
  parcels_.clear();
  for (int to = 0; to < size(); ++to) {
    Partition& destination = partitions_[to];
    int32_t slot = ghosts ? 0 : destination.arrival_slot;
    for (int from = 0; from < size(); ++from) {
      // Ranges are in order, so ghosts placed by sender around the owned ones are in order too.
      if (ghosts && from == to) slot = destination.particles.owned().end;
      Partition& source = partitions_[from];
      const SendPlan& plan = PlanOf(source, traffic);
      for (size_t i = 0; i < planes.size() && plan.count(to) > 0; ++i) {
        parcels_.push_back(
            {&source.device, source.outbox.data() + i * plan.total() + plan.start(to),
             &destination.device, SetOf(to, guests).plane(planes[i]).data + slot, plan.count(to)});
      }
      slot += plan.count(to);
    }
  }
  return transport_.Deliver(parcels_);
}

}  // namespace spindrift
