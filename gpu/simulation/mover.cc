#include "gpu/simulation/mover.h"

#include <absl/strings/str_format.h>

#include "gpu/simulation/move_kernel.h"

namespace spindrift {

Mover::Mover(const Model& model, PartitionedSet& set, std::span<Device* const> devices,
             const std::vector<DeviceColliders>& colliders)
    : model_(model),
      set_(set),
      colliders_(colliders),
      escapes_(devices),
      runs_ahead_(set.transport().is_all_gpus() && devices[0]->runs_ahead()) {
  std::vector<float> restitutions;
  restitutions.reserve(model.objects.size());
  for (const Object& object : model.objects) restitutions.push_back(object.liquid.restitution);
  for (Device* device : devices) restitutions_.emplace_back(*device, restitutions);
  for (Partition& part : set) run_bounds_.emplace_back(part.device);
}

absl::Status Mover::Move(double seconds) {
  const CoreAttributes& core = model_.core;
  for (Partition& part : set_) {
    ParticleSet& p = part.particles;
    part.device.Launch(
        model_.HasLiquid() ? "liquid.move" : "solids.move", p.owned(),
        MoveSorted{
            colliders_[part.device_number].view(), model_.scale, restitutions_[part.device_number],
            p[core.object], p[core.id].low, p[model_.fluid.clearance],
            p[model_.fluid.trial_velocity], seconds, p[core.position], p[core.velocity],
            model_.solids ? p[model_.solids->vertex_slot] : Out<int32_t>{},
            model_.flip && !model_.solids ? p[model_.flip->word] : Out<int32_t>{}, model_.gravity});
  }
  escapes_.Take();
  return runs_ahead_ ? absl::OkStatus() : CheckLastMove();
}

absl::Status Mover::CheckLastMove() {
  if (!escapes_.is_pending()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Tally escaped, set_.transport().ReduceTallies(escapes_));
  if (escaped.peak == 0) return absl::OkStatus();
  return absl::OutOfRangeError(absl::StrFormat(
      "\"%s\" reached the edge of the world, %.0f m from the origin at this spacing; catch it with "
      "a collider, or simulate fewer frames",
      model_.objects[escaped.peak - 1].name, model_.scale.world_radius()));
}

absl::StatusOr<Peak> Mover::FindFastest() {
  for (Partition& part : set_) {
    ParticleSet& p = part.particles;
    part.device.Launch("solids.pace", p.owned(),
                       spindrift::FindFastest{p[model_.core.velocity], p[model_.core.object]});
  }
  ASSIGN_OR_RETURN(const Tally tally, set_.ReduceTallies());
  return Peak::Of(tally);
}

absl::StatusOr<Bounds> Mover::FindBounds() {
  auto runs = run_bounds_.begin();
  for (Partition& part : set_) {
    const Domain owned = part.particles.owned();
    const int32_t count =
        (owned.end - owned.begin + BoundRuns::kRunLength - 1) / BoundRuns::kRunLength;
    runs->on_device.Reserve(count);
    part.device.Launch("step.bounds", {0, count},
                       BoundRuns{model_.scale, part.particles[model_.core.position], owned.begin,
                                 owned.end, runs->on_device});
    runs->on_host.Download(runs->on_device.data(), count);
    ++runs;
  }
  Bounds all;
  for (RunBounds& own : run_bounds_) {
    ASSIGN_OR_RETURN(const auto boxes, own.on_host.Await());
    for (const Bounds& box : boxes) all.Include(box);
  }
  rank_bounds_.assign(1, all);
  RETURN_IF_ERROR(set_.transport().AllGather(rank_bounds_));
  for (const Bounds& box : rank_bounds_) all.Include(box);
  return all;
}

}  // namespace spindrift
