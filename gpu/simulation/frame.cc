#include "gpu/simulation/frame.h"

#include "gpu/simulation/births.h"
#include "gpu/simulation/stages.h"

namespace spindrift {
namespace {

// Eases crowded liquid apart, with time all but stopped, until its compression is within the limit.
// Velocities stay as they are. Solids would not feel it, so a scene with solids gets none.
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

absl::Status AddByEdit(World& world, const ParticleBatch& arrival, const TimeStep& now) {
  HostParticles particles = arrival.particles;
  if (const absl::Status room = world.make_room(world.sets.count() + particles.count); !room.ok()) {
    return absl::OutOfRangeError("the added particles would outgrow the memory: " +
                                 std::string(room.message()));
  }
  return AddParticles(world, now, particles, arrival.given);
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
  for (const ParticleBatch& arrival : frame_edits.additions)
    RETURN_IF_ERROR(AddByEdit(world, arrival, now));
  RETURN_IF_ERROR(UpdateNeighborhoods(world, now.from));
  return RelaxIfIncompressible(world, now.from, kMaxInitialRelaxations);
}

absl::Status RelaxSeeds(World& world, double time) {
  RETURN_IF_ERROR(RelaxLiquid(world, time, kMaxInitialRelaxations));
  if (world.sph) world.sph->dfsph().LearnFromSettling();
  return absl::OkStatus();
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
