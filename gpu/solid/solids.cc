#include "gpu/solid/solids.h"

#include "gpu/contact/pair_kernels.h"
#include "gpu/contact/wall_kernels.h"
#include "gpu/solid/substep_kernels.h"
#include "gpu/solid/substep_size.h"

namespace spindrift {
namespace {

ContactRules RulesOf(const Model& model) {
  // The speed of a fall through about one spacing.
  const double speed = model.scale.spacing / model.FallTime();
  return {.spacing = static_cast<float>(model.scale.spacing),
          .longest_substep = static_cast<float>(LongestSubstep(model)),
          .slip_speed = static_cast<float>(0.05 * speed),
          .recovery_speed = static_cast<float>(0.15 * speed),
          .youth = static_cast<float>(Min(model.solver.max_step, model.frame_seconds))};
}

}  // namespace

Solids::Solids(const Model& model, PartitionedSet& set, Pieces& pieces,
               std::span<Device* const> devices, Transport& transport,
               const std::vector<DeviceColliders>& colliders)
    : model_(model),
      planes_(model.solids.value()),
      set_(set),
      pieces_(pieces),
      colliders_(colliders),
      rules_(RulesOf(model)),
      substep_travel_(SubstepTravel(model)),
      home_(model, pieces, devices, transport, rules_.longest_substep) {
  for (Partition& part : set) tables_.emplace_back(part.device);
  for (const Object& object : model.objects) {
    if (!object.is_sorted()) continue;
    has_bodies_ = has_bodies_ || object.matter.kind == Matter::Kind::kBody;
    has_rigid_ = has_rigid_ || object.matter.is_rigid;
    has_pull_ = has_pull_ || object.matter.pull > 0;
    has_loose_ = has_loose_ || !object.matter.has_structure();
  }
  for (const Collider& collider : model.colliders)
    has_pull_ = has_pull_ || collider.response().sticks();
}

absl::StatusOr<int64_t> Solids::Survey(double time) {
  RETURN_IF_ERROR(home_.Update(time));
  ForEachPart([&](Partition& part, ParticleSet& p, Tables&) {
    part.device.Launch("solids.find_homes", p.all(),
                       FindHomes{home_.ViewOn(part.device_number).matters, p[model_.core.object],
                                 p[model_.core.id], home_.IndexOn(part.device_number), p.owned(),
                                 p[planes_.home]});
  });
  ASSIGN_OR_RETURN(const Tally tally, set_.Collect());
  return tally.sum;
}

void Solids::AssumeSupport(double seconds) {
  ForEachPart([&](Partition& part, ParticleSet& p, Tables&) {
    part.device.Launch(
        "solids.support", p.all(),
        spindrift::AssumeSupport{p[planes_.support.value()], static_cast<float>(seconds),
                                 p[model_.core.velocity]});
  });
}

absl::Status Solids::Advance(double from, double to, double top_speed, RigidBodies* bodies) {
  double longest = Min<double>(rules_.longest_substep, substep_travel_ / Max(top_speed, 1e-9));
  if (bodies != nullptr) longest = Min(longest, bodies->longest_substep());
  const int substeps = 1 + static_cast<int>((to - from) / longest * (1 - 1e-6));
  rules_.seconds = static_cast<float>(to - from);
  rules_.substep = static_cast<float>((to - from) / substeps);
  RETURN_IF_ERROR(Open(from, to));
  RETURN_IF_ERROR(FindContacts());
  const auto members_of = [this](Partition& part) { return MembersOf(part); };
  if (bodies != nullptr) RETURN_IF_ERROR(bodies->Meet(rules_, substeps, members_of));
  for (int number = 0; number < substeps; ++number) {
    if (bodies != nullptr)
      RETURN_IF_ERROR(bodies->Substep(number, number == 0 ? 0 : rules_.substep));
    RETURN_IF_ERROR(Substep(number, substeps - number, bodies != nullptr));
    set_.EndRound();
  }
  RETURN_IF_ERROR(Close());
  if (bodies != nullptr) bodies->Part(members_of);
  return absl::OkStatus();
}

absl::Status Solids::PublishStarts(Attribute<Vec3f> velocity) {
  home_.starts().BeginMerge();
  ForEachPart([&](Partition& part, ParticleSet& p, Tables&) {
    part.device.Launch("solids.publish", p.owned(),
                       Publish{p[planes_.home], p[model_.core.position], p[velocity],
                               home_.starts().on(part.device_number)});
  });
  return home_.starts().Merge();
}

absl::Status Solids::Open(double from, double to) {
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
        OpenSubsteps{MembersOf(part), HandoverOf(part), p[step.start_velocity],
                     model_.HasLiquid() ? Vec3f{} : Cast<float>(model_.gravity),
                     home_.has_links() ? home_.ViewOn(part.device_number).correction : VectorOut{},
                     p[model_.core.position], home_.AnchorsOn(part.device_number), model_.scale,
                     p[step.acceleration], p[planes_.inverse_mass], p[planes_.lead]});
  });
  return set_.RefreshGhosts(planes_.moving);
}

absl::Status Solids::FindContacts() {
  const auto search_of = [&](Partition& part) {
    return PairSearch{MembersOf(part), part.neighbors.view(), model_.scale};
  };
  ForEachPart([&](Partition& part, ParticleSet& p, Tables& own) {
    const PairSearch search = search_of(part);
    const int32_t tiles = (p.owned_count() + kTile - 1) / kTile;
    part.device.Launch("contacts.count", part.neighbors.groups(),
                       CountPairs{search, p[planes_.pairs]});
    part.device.Launch(
        "contacts.size", {0, tiles},
        SizeTiles{search.members, p[planes_.pairs], p.owned(), own.tile_starts.Counts(tiles)});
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
    if (planes_.support)
      part.device.Launch("contacts.rest_liquid", p.owned(),
                         RestLiquid{search.members, table.pairs, p[planes_.inverse_mass]});
  }
  return has_rigid_ ? ShareRigidMasses() : absl::OkStatus();
}

absl::Status Solids::ShareRigidMasses() {
  Mirrored<int64_t>& counts = home_.rigid_contacts();
  counts.Clear();
  ForEachPart([&](Partition& part, ParticleSet& p, Tables& tables) {
    part.device.Launch(
        "contacts.count_rigid", p.owned(),
        CountRigidContacts{MembersOf(part), TableOf(part, tables), counts.on(part.device_number)});
  });
  RETURN_IF_ERROR(counts.Merge());
  RETURN_IF_ERROR(counts.Broadcast());
  ForEachPart([&](Partition& part, ParticleSet& p, Tables& tables) {
    part.device.Launch(
        "contacts.share_rigid", p.owned(),
        ShareRigidMass{MembersOf(part), TableOf(part, tables), counts.on(part.device_number)});
  });
  return absl::OkStatus();
}

absl::Status Solids::Substep(int number, int left, bool is_pressed) {
  const StepAttributes& step = model_.step.value();
  const auto view_of = [&](ParticleSet& p) {
    return SubstepView{p[planes_.home],      p[planes_.inverse_mass], p[planes_.moving],
                       p[planes_.predicted], p[step.shift],           rules_.substep};
  };
  home_.OpenSubstep();
  ForEachPart([&](Partition& part, ParticleSet& p, Tables& tables) {
    part.device.Launch(
        "solids.predict", p.owned(),
        Predict{view_of(p), TableOf(part, tables), rules_, number == 0 ? 0 : rules_.substep,
                has_bodies_ || home_.has_sheets(), has_pull_, p[step.acceleration],
                is_pressed ? p[planes_.pressed.value()] : VectorOut{}, p[planes_.lead],
                p[model_.core.position], home_.ViewOn(part.device_number)});
  });
  if (!home_.empty()) RETURN_IF_ERROR(home_.Project(rules_.substep, number, left));
  ForEachPart([&](Partition& part, ParticleSet& p, Tables&) {
    part.device.Launch(
        "solids.finalise", p.owned(),
        Finalise{view_of(p), home_.ViewOn(part.device_number).correction,
                 static_cast<float>(model_.scale.unit() / rules_.substep), model_.is_planar});
  });
  return left > 1 ? set_.RefreshGhosts(planes_.moving) : absl::OkStatus();
}

absl::Status Solids::Close() {
  if (!home_.empty()) home_.CloseStep();
  ForEachPart([&](Partition& part, ParticleSet& p, Tables& tables) {
    const Members members = MembersOf(part);
    part.device.Launch("solids.close", p.owned(),
                       CloseSubsteps{members, HandoverOf(part), p[planes_.inverse_mass]});
    part.device.Launch("contacts.remember", p.owned(),
                       RememberContacts{TableOf(part, tables), members.memory, rules_.spacing});
  });
  if (!has_loose_ || !home_.has_cloth()) return absl::OkStatus();
  RETURN_IF_ERROR(PublishStarts(model_.fluid.trial_velocity));
  RETURN_IF_ERROR(home_.starts().Broadcast());
  ForEachPart([&](Partition& part, ParticleSet& p, Tables& tables) {
    part.device.Launch("cloth.stop", p.owned(),
                       StopAtCloth{MembersOf(part), TableOf(part, tables), HandoverOf(part),
                                   p[model_.core.position], home_.ViewOn(part.device_number),
                                   home_.FansOn(part.device_number)});
  });
  ASSIGN_OR_RETURN(const Tally overstretched, set_.Collect());
  if (overstretched.peak == 0) return absl::OkStatus();
  return absl::OutOfRangeError("\"" + model_.objects[overstretched.peak - 1].name +
                               "\" is stretched to over twice its size, and can no longer hold "
                               "what presses on it; raise its stretch, or let it tear");
}

absl::Status Solids::Mourn() {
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

Members Solids::MembersOf(Partition& part) {
  ParticleSet& p = part.particles;
  const HomeView view = home_.ViewOn(part.device_number);
  Members members{view.matters,
                  view.vertices,
                  home_.ClustersOn(part.device_number),
                  home_.SheetsOn(part.device_number),
                  p[model_.core.object],
                  p[planes_.home],
                  p[model_.core.id],
                  p[model_.effects.value().attributes.age],
                  p[planes_.moving],
                  {},
                  rules_};
  for (int i = 0; i < kRemembered; ++i)
    members.memory.places[i] = {p[planes_.memory[i].key], p[planes_.memory[i].spring],
                                p[planes_.memory[i].slack]};
  return members;
}

ContactTable Solids::TableOf(Partition& part, Tables& tables) const {
  ParticleSet& p = part.particles;
  return {tables.blocks, tables.tile_starts.offsets(), p.owned().begin, p[planes_.walls],
          p[planes_.pairs]};
}

Handover Solids::HandoverOf(Partition& part) const {
  ParticleSet& p = part.particles;
  return {p[model_.core.velocity],
          p[model_.fluid.trial_velocity],
          planes_.support ? p[*planes_.support] : VectorOut{},
          p[planes_.moving],
          p[model_.step.value().shift],
          rules_.seconds};
}

}  // namespace spindrift
