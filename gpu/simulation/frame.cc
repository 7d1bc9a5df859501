#include "gpu/simulation/frame.h"

#include "gpu/flip/flip_solver.h"
#include "gpu/simulation/births.h"
#include "gpu/simulation/stages.h"

namespace spindrift {
namespace {

// Pushes crowded liquid apart, over a negligible time, until its compression is within the limit.
// Velocities stay as they are. Solids would not feel the correction, so a scene with solids skips
// it.
absl::Status RelaxLiquid(World& world, double time, int max_rounds) {
  if (!world.sph || world.deformable) return absl::OkStatus();
  const double instant = world.model.FallTime() * kInstant;
  Dfsph& dfsph = world.sph->dfsph();
  for (int round = 0; round < max_rounds && dfsph.IsOverLimit(); ++round) {
    RETURN_IF_ERROR(dfsph.SolveDensity(instant));
    world.PlaceColliders(time, time + instant);
    RETURN_IF_ERROR(world.mover.Move(instant));
    RETURN_IF_ERROR(UpdateNeighborhoods(world, time));
  }
  return absl::OkStatus();
}

// pbf and wcsph are compressible by design, so once they run their compression is left alone.
absl::Status RelaxIfIncompressible(World& world, double time, int max_rounds) {
  if (world.model.solver.kind != SolverSettings::Kind::kDfsph) return absl::OkStatus();
  return RelaxLiquid(world, time, max_rounds);
}

absl::Status AddByEdit(World& world, const ParticleBatch& batch, const TimeStep& now) {
  HostParticles particles = batch.particles;
  if (const absl::Status reserved = world.reserve_memory(world.sets.count() + particles.count);
      !reserved.ok()) {
    return absl::OutOfRangeError("the added particles would outgrow the memory: " +
                                 std::string(reserved.message()));
  }
  return AddParticles(world, now, particles, batch.given);
}

}  // namespace

absl::Status ApplyFrameEdits(World& world, int64_t frame_index, const TimeStep& now) {
  const FrameEdits& frame_edits = world.model.frame_edits;
  if (frame_edits.frame_index != frame_index ||
      (frame_edits.additions.empty() && frame_edits.reshaped.empty()))
    return absl::OkStatus();
  world.PlaceCollidersAt(now.from);
  for (const int32_t collider : frame_edits.reshaped) {
    for (const ParticleSpan& span : world.sets.Spans()) {
      if (!span.is_rigid) EvictFromCollider(world, span, collider);
    }
  }
  for (const ParticleBatch& batch : frame_edits.additions)
    RETURN_IF_ERROR(AddByEdit(world, batch, now));
  RETURN_IF_ERROR(UpdateNeighborhoods(world, now.from));
  return RelaxIfIncompressible(world, now.from, kMaxInitialRelaxations);
}

absl::Status RelaxSeeds(World& world, double time) {
  RETURN_IF_ERROR(RelaxLiquid(world, time, kMaxInitialRelaxations));
  if (world.sph) world.sph->dfsph().UpdateControlAfterRelaxation();
  return absl::OkStatus();
}

absl::Status MeasureOutputs(World& world, double time) {
  if (!world.flip) return absl::OkStatus();
  world.PlaceCollidersAt(time);
  return world.flip->MeasureDensity();
}

absl::Status FinishFrame(World& world, double time) {
  // A sudden impact can take one step past the limit on compression. A frame should not show it.
  RETURN_IF_ERROR(RelaxIfIncompressible(world, time, kMaxFrameRelaxations));
  if (world.sph) RETURN_IF_ERROR(world.sph->CheckNotCrushed());
  RETURN_IF_ERROR(world.sets.plain.RemoveDead());
  if (world.deformable) RETURN_IF_ERROR(world.deformable->Save());
  return world.rigid ? world.rigid->Save() : absl::OkStatus();
}

}  // namespace spindrift
