#include "gpu/simulation/stages.h"

#include <algorithm>
#include <bit>
#include <tuple>

#include "gpu/coupling/grid_bodies.h"
#include "gpu/coupling/immersion.h"
#include "gpu/effects/rule_kernels.h"
#include "gpu/flip/flip_solver.h"
#include "gpu/simulation/deaths.h"
#include "gpu/simulation/step_size.h"

namespace spindrift {

void PlaceCollidersAndFields(World& world, const TimeStep& step) {
  world.PlaceColliders(step.from, step.to);
  if (world.effects) world.effects->fields.Place(step);
}

void SaveStartVelocities(World& world) {
  const Model& model = world.model;
  if (model.rigid)
    world.sets.bodies.particles.Copy(model.core.velocity, model.rigid->start_velocity);
  if (world.flip) world.flip->SaveStartVelocities();
  if (model.immersion) {
    for (Partition& part : world.sets.sorted)
      part.particles.Copy(model.core.velocity, model.immersion->start_velocity);
  }
  if (!model.step) return;
  for (Partition& part : world.sets.sorted)
    part.particles.Copy(model.core.velocity, model.step->start_velocity);
}

absl::Status AdvectWhitewater(World& world, const TimeStep& step) {
  return world.whitewater ? world.whitewater->Advect(step) : absl::OkStatus();
}

absl::Status SteerFlocks(World& world, const TimeStep& step) {
  if (!world.effects) return absl::OkStatus();
  return world.effects->fields.SteerFlocks(world.sets.Spans(), step);
}

absl::Status ApplyFields(World& world, const TimeStep& step) {
  if (!world.effects || world.effects->fields.empty()) return absl::OkStatus();
  if (!world.model.HasSorted() && !world.rigid) return absl::OkStatus();
  for (ParticleSpan span : world.sets.Spans()) {
    // Ghosts are exact copies, so applying the fields to them costs less than sending them again.
    if (span.is_sorted) span.domain = span.particles.all();
    if (span.is_sorted || span.is_rigid) world.effects->fields.Apply(span, step);
  }
  // Nothing has died, but this call reports a field that is not finite before a solver uses its
  // result.
  return RemoveDead(world);
}

absl::Status BeginRigidStep(World& world, const TimeStep& step) {
  if (!world.rigid) return absl::OkStatus();
  const EffectView view =
      world.effects.value().tables.ViewOf(world.sets.bodies.span(), step, step.middle());
  return world.rigid->BeginStep(step, view.machine);
}

void AssumeLiquidSupport(World& world, const TimeStep& step) {
  if (world.sph && world.deformable) world.deformable->AssumeSupport(step.seconds());
}

absl::Status ApplyLiquidForces(World& world, const TimeStep& step) {
  if (world.flip) {
    RETURN_IF_ERROR(world.flip->ApplyGravity(step.seconds()));
    return CheckDrivenSpeed(world);
  }
  return world.sph ? world.sph->ApplyForces(step.seconds()) : absl::OkStatus();
}

absl::Status SolveLiquidPressure(World& world, const TimeStep& step) {
  if (world.flip) return world.flip->Solve(step);
  return world.sph ? world.sph->SolvePressure(step.seconds()) : absl::OkStatus();
}

void ReleaseWetBodies(World& world) {
  if (world.grid_bodies) world.grid_bodies->HandBack();
}

absl::Status SweepLiquidAgainstBodies(World& world) {
  return world.grid_bodies ? world.grid_bodies->SweepLiquid() : absl::OkStatus();
}

absl::Status ImmerseThinSolids(World& world, const TimeStep& step) {
  if (!world.immersion) return absl::OkStatus();
  return world.immersion->Exchange(step, [&](Partition& part) {
    return world.deformable.value().ContactParticlesOf(part).vertices;
  });
}

void ApplyColliderResponses(World& world, const TimeStep& step) {
  if (!world.effects || !world.model.HasSorted()) return;
  for (const ParticleSpan& span : world.sets.Spans()) {
    if (span.is_sorted) world.effects->responses.Apply(span, step);
  }
}

absl::Status MoveSortedParticles(World& world, const TimeStep& step) {
  return world.model.HasSorted() ? world.mover.Move(step.seconds()) : absl::OkStatus();
}

absl::Status MoveRigidBodies(World& world) {
  if (!world.rigid) return absl::OkStatus();
  RETURN_IF_ERROR(world.rigid->EndStep(world.events));
  // Every rank has the same bodies, and so the same events from them. Only the first rank keeps
  // those.
  if (!world.transport.is_root()) world.events.clear();
  return absl::OkStatus();
}

void MovePlainParticles(World& world, const TimeStep& step) {
  if (!world.effects) return;
  for (const ParticleSpan& span : world.sets.Spans()) {
    if (span.is_plain()) world.effects->ballistic.Move(span, step);
  }
}

void RotatePlainParticles(World& world, const TimeStep& step) {
  if (!world.effects) return;
  for (const ParticleSpan& span : world.sets.Spans()) {
    if (span.is_plain()) world.effects->ballistic.Rotate(span, step);
  }
}

void KeepInPlane(World& world) {
  if (!world.model.is_planar) return;
  const CoreAttributes& core = world.model.core;
  for (const ParticleSpan& span : world.sets.Spans())
    span.Launch("effects.flatten",
                Flatten{span.particles[core.position].z, span.particles[core.velocity].z});
}

void RunUpdateRules(World& world, const TimeStep& step) {
  if (!world.effects) return;
  for (const ParticleSpan& span : world.sets.Spans()) world.effects->rules.RunUpdates(span, step);
}

absl::Status CollectContactEvents(World& world, std::vector<ContactEvent>& events) {
  if (!world.effects || !world.effects->responses.reports()) return absl::OkStatus();
  std::vector<ContactEvent> fresh = std::exchange(world.events, {});
  RETURN_IF_ERROR(world.effects->responses.DrainEvents(fresh));
  RETURN_IF_ERROR(world.transport.AllGather(fresh));
  if (fresh.empty() || !world.transport.is_root()) return absl::OkStatus();
  std::ranges::sort(fresh, {}, [](const ContactEvent& e) {
    return std::tuple(e.time, e.id, e.other, e.collider, e.joint,
                      std::bit_cast<std::array<int32_t, 3>>(e.position),
                      std::bit_cast<std::array<int32_t, 3>>(e.normal));
  });
  events.insert(events.end(), fresh.begin(), fresh.end());
  // An event takes less memory than a particle, so counting it as one is safe.
  return world.ReserveFor(std::ssize(events), "the contact events", "raise their least_speed");
}

absl::Status CountPlainParticles(World& world) {
  return world.effects ? world.sets.plain.Recount(world.transport) : absl::OkStatus();
}

absl::Status LayOutRigidBodies(World& world) {
  return world.rigid ? world.rigid->Update() : absl::OkStatus();
}

absl::Status UpdateNeighborhoods(World& world, double time) {
  if (!world.model.HasSorted()) return absl::OkStatus();
  PartitionedSet& sorted = world.sets.sorted;
  RETURN_IF_ERROR(sorted.Migrate());
  RETURN_IF_ERROR(sorted.FindNeighbors());
  RETURN_IF_ERROR(world.mover.CheckLastMove());
  int64_t solid_count = 0;
  if (world.deformable) {
    ASSIGN_OR_RETURN(solid_count, world.deformable->MapVertices(time));
  }
  if (world.flip) return world.flip->LayOut();
  if (!world.sph) return absl::OkStatus();
  world.PlaceCollidersAt(time);
  return world.sph->MeasureDensity(sorted.count() - solid_count);
}

void UpdateDensityControl(World& world, const TimeStep& step) {
  if (world.sph && world.model.solver.kind == SolverSettings::Kind::kDfsph)
    world.sph->dfsph().UpdateControlAfterStep(step.seconds());
}

}  // namespace spindrift
