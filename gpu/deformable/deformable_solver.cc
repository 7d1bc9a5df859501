#include "gpu/deformable/deformable_solver.h"

#include "gpu/contact/pair_kernels.h"
#include "gpu/contact/wall_kernels.h"
#include "gpu/deformable/substep_kernels.h"
#include "gpu/deformable/substep_size.h"

namespace spindrift {
namespace {

ContactSettings RulesOf(const Model& model) {
  // The speed of a fall through about one spacing.
  const double speed = model.scale.spacing / model.FallTime();
  return {.spacing = static_cast<float>(model.scale.spacing),
          .longest_substep = static_cast<float>(LongestSubstep(model)),
          .slip_speed = static_cast<float>(kSlipSpeed * speed),
          .recovery_speed = static_cast<float>(kRecoverySpeed * speed),
          .youth = static_cast<float>(Min(model.solver.max_step, model.frame_seconds))};
}

}  // namespace

DeformableSolver::DeformableSolver(const Model& model, PartitionedSet& set,
                                   StructureInstances& pieces, std::span<Device* const> devices,
                                   Transport& transport,
                                   const std::vector<DeviceColliders>& colliders)
    : model_(model),
      columns_(model.solids.value()),
      set_(set),
      pieces_(pieces),
      colliders_(colliders),
      rules_(RulesOf(model)),
      substep_travel_(SubstepTravel(model)),
      home_(model, pieces, devices, transport, rules_.longest_substep) {
  for (Partition& part : set) tables_.emplace_back(part.device);
  for (const Object& object : model.objects) {
    if (!object.is_sorted()) continue;
    has_bodies_ = has_bodies_ || object.material.kind == Material::Kind::kSoftBody;
    has_rigid_ = has_rigid_ || object.material.is_rigid;
    has_pull_ = has_pull_ || object.material.pull > 0;
    has_loose_ = has_loose_ || !object.material.has_structure();
  }
  for (const Collider& collider : model.colliders)
    has_pull_ = has_pull_ || collider.response().sticks();
}

absl::StatusOr<int64_t> DeformableSolver::MapVertices(double time) {
  RETURN_IF_ERROR(home_.Update(time));
  ForEachPart([&](Partition& part, ParticleSet& p, Tables&) {
    part.device.Launch("solids.find_homes", p.all(),
                       FindHomes{home_.ViewOn(part.device_number).materials, p[model_.core.object],
                                 p[model_.core.id], home_.IndexOn(part.device_number), p.owned(),
                                 p[columns_.home]});
  });
  ASSIGN_OR_RETURN(const Tally tally, set_.Collect());
  return tally.sum;
}

void DeformableSolver::AssumeSupport(double seconds) {
  ForEachPart([&](Partition& part, ParticleSet& p, Tables&) {
    part.device.Launch(
        "solids.support", p.all(),
        spindrift::AssumeSupport{p[columns_.support.value()], static_cast<float>(seconds),
                                 p[model_.core.velocity]});
  });
}

double DeformableSolver::LongestSubstep(const TimeStep& step) const {
  return Min<double>(rules_.longest_substep, substep_travel_ / Max(step.max_speed, 1e-9));
}

absl::Status DeformableSolver::BeginSubsteps(const TimeStep& step, int count) {
  rules_.seconds = static_cast<float>(step.seconds());
  rules_.substep = static_cast<float>(step.seconds() / count);
  RETURN_IF_ERROR(Open(step.from, step.to));
  return FindContacts();
}

absl::Status DeformableSolver::PublishStarts(Attribute<Vec3f> velocity) {
  home_.starts().BeginMerge();
  ForEachPart([&](Partition& part, ParticleSet& p, Tables&) {
    part.device.Launch("solids.publish", p.owned(),
                       Publish{p[columns_.home], p[model_.core.position], p[velocity],
                               home_.starts().on(part.device_number)});
  });
  return home_.starts().Merge();
}

absl::Status DeformableSolver::Open(double from, double to) {
  const StepAttributes& step = model_.step.value();
  if (!home_.empty()) {
    RETURN_IF_ERROR(PublishStarts(step.start_velocity));
    ASSIGN_OR_RETURN(const bool tore, home_.Tear(from));
    if (tore) RETURN_IF_ERROR(PublishStarts(step.start_velocity));
    RETURN_IF_ERROR(home_.OpenStep(rules_, to));
  }
  ForEachPart([&](Partition& part, ParticleSet& p, Tables&) {
    part.device.Launch(
        "solids.open", p.owned(),
        OpenSubsteps{ContactParticlesOf(part), HandoverOf(part), p[step.start_velocity],
                     model_.HasLiquid() ? Vec3f{} : Cast<float>(model_.gravity),
                     home_.has_links() ? home_.ViewOn(part.device_number).correction : VectorOut{},
                     p[model_.core.position], home_.AnchorsOn(part.device_number), model_.scale,
                     p[step.acceleration], p[columns_.inverse_mass], p[columns_.lead]});
  });
  return set_.RefreshGhosts(columns_.moving);
}

absl::Status DeformableSolver::FindContacts() {
  const auto search_of = [&](Partition& part) {
    return PairSearch{ContactParticlesOf(part), part.neighbors.view(), model_.scale};
  };
  ForEachPart([&](Partition& part, ParticleSet& p, Tables& own) {
    const PairSearch search = search_of(part);
    const int32_t tiles = (p.owned_count() + kTile - 1) / kTile;
    part.device.Launch("contacts.count", part.neighbors.groups(),
                       CountPairs{search, p[columns_.pairs]});
    part.device.Launch(
        "contacts.size", {0, tiles},
        SizeTiles{search.members, p[columns_.pairs], p.owned(), own.tile_starts.Counts(tiles)});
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
        ListWalls{search.members, colliders_[part.device_number].view(), model_.scale,
                  p[model_.core.position], table, p[model_.fluid.clearance]});
    if (columns_.support)
      part.device.Launch("contacts.rest_liquid", p.owned(),
                         RestLiquid{search.members, table.pairs, p[columns_.inverse_mass]});
  }
  return has_rigid_ ? ShareRigidMasses() : absl::OkStatus();
}

absl::Status DeformableSolver::ShareRigidMasses() {
  Mirrored<int64_t>& counts = home_.rigid_contacts();
  counts.Clear();
  ForEachPart([&](Partition& part, ParticleSet& p, Tables& tables) {
    part.device.Launch("contacts.count_rigid", p.owned(),
                       CountRigidContacts{ContactParticlesOf(part), TableOf(part, tables),
                                          counts.on(part.device_number)});
  });
  RETURN_IF_ERROR(counts.Merge());
  RETURN_IF_ERROR(counts.Broadcast());
  ForEachPart([&](Partition& part, ParticleSet& p, Tables& tables) {
    part.device.Launch("contacts.share_rigid", p.owned(),
                       ShareRigidMass{ContactParticlesOf(part), TableOf(part, tables),
                                      counts.on(part.device_number)});
  });
  return absl::OkStatus();
}

absl::Status DeformableSolver::Substep(int number, int count, bool has_body_forces) {
  const int left = count - number;
  const StepAttributes& step = model_.step.value();
  const auto view_of = [&](ParticleSet& p) {
    return SubstepView{p[columns_.home],   p[columns_.inverse_mass],
                       p[columns_.moving], p[columns_.predicted],
                       p[step.shift],      rules_.substep};
  };
  home_.OpenSubstep();
  ForEachPart([&](Partition& part, ParticleSet& p, Tables& tables) {
    part.device.Launch(
        "solids.predict", p.owned(),
        Predict{view_of(p), TableOf(part, tables), rules_, number == 0 ? 0 : rules_.substep,
                has_bodies_ || home_.has_sheets(), has_pull_, p[step.acceleration],
                has_body_forces ? p[columns_.pressed.value()] : VectorOut{}, p[columns_.lead],
                p[model_.core.position], home_.ViewOn(part.device_number)});
  });
  if (!home_.empty()) RETURN_IF_ERROR(home_.Project(rules_.substep, number, left));
  ForEachPart([&](Partition& part, ParticleSet& p, Tables&) {
    part.device.Launch(
        "solids.finalise", p.owned(),
        Finalise{view_of(p), home_.ViewOn(part.device_number).correction,
                 static_cast<float>(model_.scale.unit() / rules_.substep), model_.is_planar});
  });
  return left > 1 ? set_.RefreshGhosts(columns_.moving) : absl::OkStatus();
}

absl::Status DeformableSolver::EndSubsteps() {
  if (!home_.empty()) home_.CloseStep();
  ForEachPart([&](Partition& part, ParticleSet& p, Tables& tables) {
    const ContactParticles members = ContactParticlesOf(part);
    part.device.Launch("solids.close", p.owned(),
                       CloseSubsteps{members, HandoverOf(part), p[columns_.inverse_mass]});
    part.device.Launch("contacts.remember", p.owned(),
                       RememberContacts{TableOf(part, tables), members.memory, rules_.spacing});
  });
  if (!has_loose_ || !home_.has_cloth()) return absl::OkStatus();
  RETURN_IF_ERROR(PublishStarts(model_.fluid.trial_velocity));
  RETURN_IF_ERROR(home_.starts().Broadcast());
  ForEachPart([&](Partition& part, ParticleSet& p, Tables& tables) {
    part.device.Launch(
        "cloth.stop", p.owned(),
        StopAtCloth{ContactParticlesOf(part), TableOf(part, tables), HandoverOf(part),
                    p[model_.core.position], home_.ViewOn(part.device_number),
                    home_.FansOn(part.device_number)});
  });
  ASSIGN_OR_RETURN(const Tally overstretched, set_.Collect());
  if (overstretched.peak == 0) return absl::OkStatus();
  return absl::OutOfRangeError("\"" + model_.objects[overstretched.peak - 1].name +
                               "\" is stretched to over twice its size, and can no longer hold "
                               "what presses on it; raise its stretch, or let it tear");
}

absl::Status DeformableSolver::PropagateDeaths() {
  if (pieces_.empty()) return absl::OkStatus();
  std::vector<int64_t> ids;
  ForEachPart([&](Partition& part, ParticleSet& p, Tables& own) {
    part.device.Launch(
        "solids.list_dead", p.owned(),
        ListDead{p[model_.core.object], p[model_.core.id], own.dead.Open(p.owned())});
  });
  for (Tables& own : tables_) RETURN_IF_ERROR(own.dead.Drain(ids));
  RETURN_IF_ERROR(set_.transport().Gather(ids));
  const std::vector<int64_t> others = pieces_.Kill(ids);
  if (others.empty()) return absl::OkStatus();
  ForEachPart([&](Partition& part, ParticleSet& p, Tables& own) {
    own.doomed.Assign(others);
    part.device.Launch("solids.follow_dead", p.owned(),
                       FollowTheDead{own.doomed, static_cast<int32_t>(others.size()),
                                     p[model_.core.id], p[model_.core.object]});
  });
  return absl::OkStatus();
}

ContactParticles DeformableSolver::ContactParticlesOf(Partition& part) {
  ParticleSet& p = part.particles;
  const VertexView view = home_.ViewOn(part.device_number);
  ContactParticles members{view.materials,
                           view.vertices,
                           home_.ClustersOn(part.device_number),
                           home_.SheetsOn(part.device_number),
                           p[model_.core.object],
                           p[columns_.home],
                           p[model_.core.id],
                           p[model_.aging.value().age],
                           p[columns_.moving],
                           {},
                           rules_};
  for (int i = 0; i < kContactHistorySize; ++i)
    members.memory.places[i] = {p[columns_.memory[i].key], p[columns_.memory[i].spring],
                                p[columns_.memory[i].slack]};
  return members;
}

ContactTable DeformableSolver::TableOf(Partition& part, Tables& tables) const {
  ParticleSet& p = part.particles;
  return {tables.blocks, tables.tile_starts.offsets(), p.owned().begin, p[columns_.walls],
          p[columns_.pairs]};
}

Handover DeformableSolver::HandoverOf(Partition& part) const {
  ParticleSet& p = part.particles;
  return {p[model_.core.velocity],
          p[model_.fluid.trial_velocity],
          columns_.support ? p[*columns_.support] : VectorOut{},
          p[columns_.moving],
          p[model_.step.value().shift],
          rules_.seconds};
}

}  // namespace spindrift
