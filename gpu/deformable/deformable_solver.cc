#include "gpu/deformable/deformable_solver.h"

#include "gpu/contact/pair_kernels.h"
#include "gpu/contact/wall_kernels.h"
#include "gpu/deformable/substep_kernels.h"
#include "gpu/deformable/substep_size.h"

namespace spindrift {
namespace {

ContactSettings ContactSettingsOf(const Model& model) {
  // The speed of a fall through about one spacing.
  const double speed = model.scale.spacing / model.FallTime();
  return {.spacing = static_cast<float>(model.scale.spacing),
          .longest_substep = static_cast<float>(LongestSubstep(model)),
          .slip_speed = static_cast<float>(kSlipSpeed * speed),
          .recovery_speed = static_cast<float>(kRecoverySpeed * speed),
          .max_newborn_age = static_cast<float>(Min(model.solver.max_step, model.frame_seconds))};
}

}  // namespace

DeformableSolver::DeformableSolver(const Model& model, PartitionedSet& set,
                                   StructureInstances& instances, std::span<Device* const> devices,
                                   Transport& transport,
                                   const std::vector<DeviceColliders>& colliders)
    : model_(model),
      columns_(model.solids.value()),
      set_(set),
      instances_(instances),
      colliders_(colliders),
      settings_(ContactSettingsOf(model)),
      substep_travel_(SubstepTravel(model)),
      structure_solver_(model, instances, devices, transport, settings_.longest_substep) {
  for (Partition& part : set) tables_.emplace_back(part.device);
  for (const Object& object : model.objects) {
    if (!object.is_sorted()) continue;
    has_shape_matched_ = has_shape_matched_ || object.material.kind == Material::Kind::kSoftBody;
    has_rigid_ = has_rigid_ || object.material.is_rigid;
    has_adhesion_ = has_adhesion_ || object.material.adhesion > 0;
    has_free_particles_ = has_free_particles_ || !object.material.has_structure();
  }
  for (const Collider& collider : model.colliders)
    has_adhesion_ = has_adhesion_ || collider.response().sticks();
}

absl::StatusOr<int64_t> DeformableSolver::MapVertices(double time) {
  RETURN_IF_ERROR(structure_solver_.Update(time));
  ForEachPartition([&](Partition& part, ParticleSet& p, Tables&) {
    part.device.Launch("solids.find_homes", p.all(),
                       FindVertexSlots{structure_solver_.ViewOn(part.device_number).materials,
                                       p[model_.core.object], p[model_.core.id],
                                       structure_solver_.IndexOn(part.device_number), p.owned(),
                                       p[columns_.vertex_slot]});
  });
  ASSIGN_OR_RETURN(const Tally tally, set_.ReduceTallies());
  return tally.sum;
}

void DeformableSolver::AssumeSupport(double seconds) {
  ForEachPartition([&](Partition& part, ParticleSet& p, Tables&) {
    part.device.Launch(
        "solids.support", p.all(),
        spindrift::AssumeSupport{p[columns_.support.value()], static_cast<float>(seconds),
                                 p[model_.core.velocity]});
  });
}

double DeformableSolver::LongestSubstep(const TimeStep& step) const {
  return Min<double>(settings_.longest_substep, substep_travel_ / Max(step.max_speed, 1e-9));
}

absl::Status DeformableSolver::BeginSubsteps(const TimeStep& step, int count) {
  settings_.seconds = static_cast<float>(step.seconds());
  settings_.substep = static_cast<float>(step.seconds() / count);
  RETURN_IF_ERROR(StartStep(step.from, step.to));
  return FindContacts();
}

absl::Status DeformableSolver::GatherStarts(Attribute<Vec3f> velocity) {
  structure_solver_.starts().BeginMerge();
  ForEachPartition([&](Partition& part, ParticleSet& p, Tables&) {
    part.device.Launch(
        "solids.publish", p.owned(),
        WriteVertexStarts{p[columns_.vertex_slot], p[model_.core.position], p[velocity],
                          structure_solver_.starts().on(part.device_number)});
  });
  return structure_solver_.starts().Merge();
}

absl::Status DeformableSolver::StartStep(double from, double to) {
  const StepAttributes& step = model_.step.value();
  if (!structure_solver_.empty()) {
    RETURN_IF_ERROR(GatherStarts(step.start_velocity));
    ASSIGN_OR_RETURN(const bool tore, structure_solver_.Tear(from));
    // A tear rebuilds the layout, which clears the starts.
    if (tore) RETURN_IF_ERROR(GatherStarts(step.start_velocity));
    RETURN_IF_ERROR(structure_solver_.BeginStep(settings_, to));
  }
  ForEachPartition([&](Partition& part, ParticleSet& p, Tables&) {
    part.device.Launch(
        "solids.open", p.owned(),
        InitSubsteps{
            ContactParticlesOf(part), StepColumnsOf(part), p[step.start_velocity],
            model_.HasLiquid() ? Vec3f{} : Cast<float>(model_.gravity),
            structure_solver_.has_links() ? structure_solver_.ViewOn(part.device_number).correction
                                          : VectorOut{},
            p[model_.core.position], structure_solver_.AnchorsOn(part.device_number), model_.scale,
            p[step.acceleration], p[columns_.inverse_mass], p[columns_.damping_time]});
  });
  return set_.RefreshGhosts(columns_.substep_velocity);
}

absl::Status DeformableSolver::FindContacts() {
  const auto search_of = [&](Partition& part) {
    return PairSearch{ContactParticlesOf(part), part.neighbors.view(), model_.scale};
  };
  ForEachPartition([&](Partition& part, ParticleSet& p, Tables& own) {
    const PairSearch search = search_of(part);
    const int32_t tiles = (p.owned_count() + kTile - 1) / kTile;
    part.device.Launch("contacts.count", part.neighbors.groups(),
                       CountPairs{search, p[columns_.pairs]});
    part.device.Launch(
        "contacts.size", {0, tiles},
        SizeTiles{search.particles, p[columns_.pairs], p.owned(), own.tile_starts.Counts(tiles)});
    own.tile_starts.Start("contacts.scan");
  });
  auto tables = tables_.begin();
  for (Partition& part : set_) {
    ParticleSet& p = part.particles;
    Tables& own = *tables++;
    const PairSearch search = search_of(part);
    ASSIGN_OR_RETURN(const int64_t blocks, own.tile_starts.AwaitTotal());
    own.blocks.Reserve(blocks * ContactTable::kBlockWords);
    const ContactTable table = TableOf(part, own);
    part.device.Launch("contacts.pairs", part.neighbors.groups(), ListPairs{search, table});
    part.device.Launch(
        "contacts.walls", p.owned(),
        ListWalls{search.particles, colliders_[part.device_number].view(), model_.scale,
                  p[model_.core.position], table, p[model_.fluid.clearance]});
    if (columns_.support)
      part.device.Launch("contacts.rest_liquid", p.owned(),
                         DeactivateLiquid{search.particles, table.pairs, p[columns_.inverse_mass]});
  }
  return has_rigid_ ? SplitRigidMasses() : absl::OkStatus();
}

absl::Status DeformableSolver::SplitRigidMasses() {
  Replicated<int64_t>& counts = structure_solver_.rigid_contacts();
  counts.Clear();
  ForEachPartition([&](Partition& part, ParticleSet& p, Tables& tables) {
    part.device.Launch("contacts.count_rigid", p.owned(),
                       CountRigidContacts{ContactParticlesOf(part), TableOf(part, tables),
                                          counts.on(part.device_number)});
  });
  RETURN_IF_ERROR(counts.Merge());
  RETURN_IF_ERROR(counts.Broadcast());
  ForEachPartition([&](Partition& part, ParticleSet& p, Tables& tables) {
    part.device.Launch("contacts.share_rigid", p.owned(),
                       SplitRigidMass{ContactParticlesOf(part), TableOf(part, tables),
                                      counts.on(part.device_number)});
  });
  return absl::OkStatus();
}

absl::Status DeformableSolver::Substep(int number, int count, bool has_body_forces) {
  const int remaining = count - number;
  const StepAttributes& step = model_.step.value();
  const auto view_of = [&](ParticleSet& p) {
    return SubstepView{p[columns_.vertex_slot],
                       p[columns_.inverse_mass],
                       p[columns_.substep_velocity],
                       p[columns_.predicted],
                       p[step.shift],
                       settings_.substep};
  };
  structure_solver_.BeginSubstep();
  ForEachPartition([&](Partition& part, ParticleSet& p, Tables& tables) {
    part.device.Launch(
        "solids.predict", p.owned(),
        Predict{view_of(p), TableOf(part, tables), settings_, number == 0 ? 0 : settings_.substep,
                has_shape_matched_ || structure_solver_.has_sheets(), has_adhesion_,
                p[step.acceleration],
                has_body_forces ? p[columns_.body_force.value()] : VectorOut{},
                p[columns_.damping_time], p[model_.core.position],
                structure_solver_.ViewOn(part.device_number)});
  });
  if (!structure_solver_.empty())
    RETURN_IF_ERROR(structure_solver_.Project(settings_.substep, number, remaining));
  ForEachPartition([&](Partition& part, ParticleSet& p, Tables&) {
    part.device.Launch(
        "solids.finalise", p.owned(),
        Finalise{view_of(p), structure_solver_.ViewOn(part.device_number).correction,
                 static_cast<float>(model_.scale.unit() / settings_.substep), model_.is_planar});
  });
  return remaining > 1 ? set_.RefreshGhosts(columns_.substep_velocity) : absl::OkStatus();
}

absl::Status DeformableSolver::EndSubsteps() {
  if (!structure_solver_.empty()) structure_solver_.EndStep();
  ForEachPartition([&](Partition& part, ParticleSet& p, Tables& tables) {
    const ContactParticles particles = ContactParticlesOf(part);
    part.device.Launch("solids.close", p.owned(),
                       FinishSubsteps{particles, StepColumnsOf(part), p[columns_.inverse_mass],
                                      model_.flip ? kSupportRelaxation : 0});
    part.device.Launch(
        "contacts.remember", p.owned(),
        SaveContactHistory{TableOf(part, tables), particles.history, settings_.spacing});
  });
  if (!has_free_particles_ || !structure_solver_.has_cloth()) return absl::OkStatus();
  RETURN_IF_ERROR(GatherStarts(model_.fluid.trial_velocity));
  RETURN_IF_ERROR(structure_solver_.starts().Broadcast());
  ForEachPartition([&](Partition& part, ParticleSet& p, Tables& tables) {
    part.device.Launch(
        "cloth.stop", p.owned(),
        SweepAgainstCloth{ContactParticlesOf(part), TableOf(part, tables), StepColumnsOf(part),
                          p[model_.core.position], structure_solver_.ViewOn(part.device_number),
                          structure_solver_.FansOn(part.device_number)});
  });
  ASSIGN_OR_RETURN(const Tally overstretched, set_.ReduceTallies());
  if (overstretched.peak == 0) return absl::OkStatus();
  return absl::OutOfRangeError("\"" + model_.objects[overstretched.peak - 1].name +
                               "\" is stretched to over twice its size, and can no longer hold "
                               "what presses on it; raise its stretch, or let it tear");
}

absl::Status DeformableSolver::PropagateDeaths() {
  if (instances_.empty()) return absl::OkStatus();
  std::vector<int64_t> ids;
  ForEachPartition([&](Partition& part, ParticleSet& p, Tables& own) {
    part.device.Launch(
        "solids.list_dead", p.owned(),
        ListDead{p[model_.core.object], p[model_.core.id], own.dead.ViewFor(p.owned())});
  });
  for (Tables& own : tables_) RETURN_IF_ERROR(own.dead.Drain(ids));
  RETURN_IF_ERROR(set_.transport().AllGather(ids));
  const std::vector<int64_t> others = instances_.Kill(ids);
  if (others.empty()) return absl::OkStatus();
  ForEachPartition([&](Partition& part, ParticleSet& p, Tables& own) {
    own.to_kill.Assign(others);
    part.device.Launch("solids.follow_dead", p.owned(),
                       KillListed{own.to_kill, static_cast<int32_t>(others.size()),
                                  p[model_.core.id], p[model_.core.object]});
  });
  return absl::OkStatus();
}

ContactParticles DeformableSolver::ContactParticlesOf(Partition& part) {
  ParticleSet& p = part.particles;
  const VertexView view = structure_solver_.ViewOn(part.device_number);
  ContactParticles particles{view.materials,
                             view.vertices,
                             structure_solver_.ClustersOn(part.device_number),
                             structure_solver_.SheetsOn(part.device_number),
                             p[model_.core.object],
                             p[columns_.vertex_slot],
                             p[model_.core.id],
                             p[model_.aging.value().age],
                             p[columns_.substep_velocity],
                             columns_.support ? p[*columns_.support] : VectorOut{},
                             {},
                             settings_};
  for (int i = 0; i < kContactHistorySize; ++i)
    particles.history.entries[i] = {p[columns_.history[i].key], p[columns_.history[i].spring],
                                    p[columns_.history[i].slack]};
  return particles;
}

ContactTable DeformableSolver::TableOf(Partition& part, Tables& tables) const {
  ParticleSet& p = part.particles;
  return {tables.blocks, tables.tile_starts.offsets(), p.owned().begin, p[columns_.walls],
          p[columns_.pairs]};
}

StepColumns DeformableSolver::StepColumnsOf(Partition& part) const {
  ParticleSet& p = part.particles;
  return {p[model_.core.velocity],
          p[model_.fluid.trial_velocity],
          columns_.support ? p[*columns_.support] : VectorOut{},
          p[columns_.substep_velocity],
          p[model_.step.value().shift],
          settings_.seconds};
}

}  // namespace spindrift
