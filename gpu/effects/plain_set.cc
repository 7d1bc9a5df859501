#include "gpu/effects/plain_set.h"

#include "gpu/model/tuning/effects.h"

namespace spindrift {

PlainSet::PlainSet(const Model& model, const HostParticles& particles, PartitionedSet& liquid)
    : schema_(model.schema), object_(model.core.object) {
  model.fluid.RetireFrom(schema_);
  if (model.solids) model.solids->RetireFrom(schema_);
  if (model.flip) {
    schema_.Retire(model.flip->word);
    model.flip->RetireLiquidFrom(schema_);
    model.flip->RetireBodiesFrom(schema_);
  }
  const int64_t partitions = liquid.end() - liquid.begin();
  for (const Partition& partition : liquid) {
    const int64_t first = particles.count * std::ssize(parts_) / partitions;
    const int64_t last = particles.count * (std::ssize(parts_) + 1) / partitions;
    parts_.emplace_back(partition.device, partition.device_number, schema_)
        .particles.Upload(particles, first, static_cast<int32_t>(last - first));
    sets_.push_back(&parts_.back().particles);
  }
}

int64_t PlainSet::own_count() const {
  int64_t count = 0;
  for (const Part& part : parts_) count += part.particles.owned_count();
  return count;
}

absl::Status PlainSet::Recount(Transport& transport) {
  ASSIGN_OR_RETURN(const int64_t total, transport.AllReduceSum(own_count()));
  other_ranks_count_ = total - own_count();
  return absl::OkStatus();
}

absl::Status PlainSet::CountDeaths(int64_t deaths) {
  dead_ += deaths;
  return dead_ > count() / kDeadCompactionDivisor ? RemoveDead() : absl::OkStatus();
}

absl::Status PlainSet::RemoveDead() {
  if (std::exchange(dead_, 0) == 0) return absl::OkStatus();
  return ParticleSet::RemoveNegative(sets_, object_);
}

absl::Status PlainSet::MigrateToLiquidCells(PartitionedSet& liquid) {
  if (liquid.partition_count() == 1) return absl::OkStatus();
  dead_ = 0;
  return liquid.MigrateSecondary(sets_, schema_.StateColumns());
}

}  // namespace spindrift
