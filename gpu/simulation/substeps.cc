#include "gpu/simulation/substeps.h"

namespace spindrift {
namespace {

DeformableSolver* DeformableOf(World& world) {
  return world.deformable ? &*world.deformable : nullptr;
}

RigidSolver* RigidOf(World& world) {
  return world.rigid && !world.rigid->is_idle() ? &*world.rigid : nullptr;
}

absl::Status RunSubstepsWith(DeformableSolver* deformable, RigidSolver* rigid, World& world,
                             const TimeStep& step) {
  RigidCoupling* const coupling =
      rigid && deformable && world.rigid_coupling ? &*world.rigid_coupling : nullptr;
  if (!deformable && !rigid) return absl::OkStatus();

  const double max_substep = Min(deformable ? deformable->LongestSubstep(step) : kFar,
                                 rigid ? rigid->longest_substep() : kFar);
  const int count = 1 + static_cast<int>(step.seconds() / max_substep * (1 - kSubstepCountSlack));
  const auto particles_of = [&](Partition& part) {
    return world.deformable.value().ContactParticlesOf(part);
  };

  if (deformable) RETURN_IF_ERROR(deformable->BeginSubsteps(step, count));
  if (coupling)
    RETURN_IF_ERROR(
        coupling->FindContacts(world.deformable.value().contact_settings(), particles_of));
  if (rigid)
    RETURN_IF_ERROR(rigid->BeginSubsteps(count, coupling ? coupling->counts() : In<int64_t>{}));
  for (int number = 0; number < count; ++number) {
    if (coupling) RETURN_IF_ERROR(coupling->ExchangeForces(number));
    if (rigid) rigid->Substep(number);
    if (deformable) RETURN_IF_ERROR(deformable->Substep(number, count, coupling != nullptr));
    deformable ? world.sets.sorted.EndRound() : world.devices[0]->EndRound();
  }
  if (deformable) RETURN_IF_ERROR(deformable->EndSubsteps());
  if (coupling) coupling->SaveHistory(particles_of);
  return absl::OkStatus();
}

}  // namespace

absl::Status RunSubsteps(World& world, const TimeStep& step) {
  return RunSubstepsWith(DeformableOf(world), RigidOf(world), world, step);
}

absl::Status RunDeformableSubsteps(World& world, const TimeStep& step) {
  return RunSubstepsWith(DeformableOf(world), nullptr, world, step);
}

absl::Status RunBodySubsteps(World& world, const TimeStep& step) {
  return RunSubstepsWith(nullptr, RigidOf(world), world, step);
}

}  // namespace spindrift
