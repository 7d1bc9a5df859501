#include "gpu/simulation/deaths.h"

#include "gpu/effects/faults.h"
#include "gpu/effects/rule_kernels.h"

namespace spindrift {

void AgeParticles(World& world, const TimeStep& step) {
  if (!world.effects) return;
  for (const ParticleSpan& span : world.sets.Spans()) {
    if (!span.is_plain())
      span.Launch("effects.age_sorted",
                  AgeSorted{world.effects->tables.ViewOf(span, step, step.to)});
  }
}

absl::Status RemoveDead(World& world) {
  if (!world.effects) return absl::OkStatus();
  ParticleSets& sets = world.sets;
  ASSIGN_OR_RETURN(const Tally tally, world.transport.ReduceTallies());
  RETURN_IF_ERROR(ExplainFault(tally.peak, world.model));
  const int64_t unsorted_deaths = tally.sum;
  const int64_t sorted_deaths = tally.second_sum;
  RETURN_IF_ERROR(sets.plain.CountDeaths(unsorted_deaths));
  if (unsorted_deaths > 0) sets.bodies.may_have_dead = true;
  if (sorted_deaths == 0) return absl::OkStatus();
  if (world.deformable) RETURN_IF_ERROR(world.deformable->PropagateDeaths());
  absl::InlinedVector<ParticleSet*, 8> partitions;
  for (Partition& part : sets.sorted) partitions.push_back(&part.particles);
  return ParticleSet::RemoveNegative(partitions, world.model.core.object);
}

}  // namespace spindrift
