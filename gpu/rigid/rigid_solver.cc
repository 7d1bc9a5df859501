#include "gpu/rigid/rigid_solver.h"

#include <numeric>

#include <absl/strings/str_format.h>

#include "gpu/model/tuning/rigid.h"
#include "gpu/rigid/collide_kernel.h"
#include "gpu/rigid/drives.h"

namespace spindrift {
namespace {

// Fails if the tally's peak names a rule or a motor whose value was not finite.
absl::Status CheckFinite(const std::vector<std::string>& names, const Tally& tally) {
  if (tally.peak == 0) return absl::OkStatus();
  return absl::OutOfRangeError(
      names[tally.peak - 1] +
      " gives a value that is not finite; look for a division by zero, or the root or "
      "logarithm of a negative number");
}

// The step that a tally of TallyBodyStepRate allows.
double StepOfRate(const Tally& tally, double longest) {
  return Clamp(1.0 / Max(FloatOf(static_cast<int32_t>(tally.peak)), 1e-9F), kMinRigidStepSeconds,
               longest);
}

bool CanIdle(const Model& model) {
  const RigidModel& rigid = *model.rigid;
  const auto has_motor = [](const Joint& joint) {
    return std::ranges::any_of(joint.dofs, &JointDof::has_motor);
  };
  return !model.HasSorted() && model.effects.value().fields.empty() &&
         rigid.contact_rules.empty() && rigid.body_rules.empty() &&
         std::ranges::none_of(rigid.joints, has_motor);
}

}  // namespace

RigidSolver::ConstantTables::ConstantTables(const Model& model, Device& device)
    : joints(device, model.rigid->joints),
      contact_rules(device, model.rigid->contact_rules),
      body_rules(device, model.rigid->body_rules),
      rule_targets(device, model.rigid->rule_targets),
      is_passable(device),
      min_object_speeds(device),
      min_collider_speeds(device) {
  const RigidModel& rigid = *model.rigid;
  std::vector<int32_t> passable;
  std::vector<double> speeds;
  for (const Collider& collider : model.colliders) {
    const auto may_drop = [&](const ContactRule& rule) {
      return rule.drop.components > 0 &&
             RuleApplies({rigid.rule_targets.data()}, rule.first_partner, rule.end,
                         ~static_cast<int32_t>(speeds.size()));
    };
    passable.push_back(std::ranges::any_of(rigid.contact_rules, may_drop) ? 1 : 0);
    speeds.push_back(collider.response().min_reported_speed);
  }
  is_passable.Assign(passable);
  min_collider_speeds.Assign(speeds);
  speeds.clear();
  for (const RigidModel::PerObject& object : rigid.objects) speeds.push_back(object.min_reported);
  min_object_speeds.Assign(speeds);
}

RigidSolver::RigidSolver(const Model& model, BodySet& set, std::span<Device* const> devices,
                         Transport& transport, const DeviceColliders& colliders)
    : model_(model),
      rigid_(*model.rigid),
      set_(set),
      device_(*devices[0]),
      colliders_(colliders),
      reports_(model.ReportsContacts()),
      can_idle_(CanIdle(model)),
      constants_(model, device_),
      tables_(model, devices, transport),
      broad_phase_(model, device_, tables_),
      constraints_(model, device_),
      body_states_(device_),
      joint_states_(device_),
      sleep_states_(device_),
      pair_edges_(device_),
      joint_edges_(device_),
      joint_step_data_(device_),
      excluded_(device_),
      displacements_(device_),
      rotations_(device_),
      drives_(device_),
      order_(device_),
      words_(device_),
      events_(device_),
      finalize_tally_(device_),
      step_rate_tally_(device_) {}

template <class T>
absl::StatusOr<std::vector<T>> RigidSolver::ReadColumn(int column) {
  ASSIGN_OR_RETURN(const auto words, words_.Read(set_.particles.column(column).data, set_.count()));
  return std::vector<T>(words.begin(), words.end());
}

absl::Status RigidSolver::Update() {
  RETURN_IF_ERROR(AwaitFinalize());
  RETURN_IF_ERROR(RebuildLayoutIfChanged());
  if (device_.runs_ahead() && !are_all_still_ && !step_rate_tally_.is_pending())
    StartStepRateTally();
  return absl::OkStatus();
}

absl::Status RigidSolver::RebuildLayoutIfChanged() {
  const bool has_changed =
      !layout_ || layout_->count() != set_.count() || std::exchange(has_broken_, false);
  if (!std::exchange(set_.may_have_dead, false) && !has_changed) return absl::OkStatus();
  ASSIGN_OR_RETURN(auto objects, ReadColumn<int32_t>(model_.core.object.column));
  // A ragdoll that has lost one part loses them all.
  for (const Ragdoll& ragdoll : rigid_.ragdolls) {
    const int32_t first = layout_ ? layout_->Find(ragdoll.first_id) : BodyLayout::kAbsent;
    if (first == BodyLayout::kAbsent) continue;
    const auto parts = std::span(objects).subspan(
        first, Min(ragdoll.skeleton->parts.size(), objects.size() - first));
    if (std::ranges::count(parts, kDead) > 0) std::ranges::fill(parts, kDead);
  }
  std::vector<int32_t> alive;
  for (int32_t i = 0; i < std::ssize(objects); ++i) {
    if (objects[i] != kDead) alive.push_back(i);
  }
  if (!has_changed && alive.size() == objects.size()) return absl::OkStatus();
  RETURN_IF_ERROR(Save());
  is_saved_ = !layout_;
  return RebuildLayout(alive);
}

absl::Status RigidSolver::RebuildLayout(std::span<const int32_t> alive) {
  const auto count = static_cast<int32_t>(alive.size());
  order_.Assign(alive);
  set_.particles.Reorder(order_, count, 0, 0);
  ASSIGN_OR_RETURN(const auto shapes, ReadColumn<int32_t>(rigid_.shape.column));
  ASSIGN_OR_RETURN(const auto high, ReadColumn<uint32_t>(model_.core.id.column + 1));
  ASSIGN_OR_RETURN(auto ids, ReadColumn<int64_t>(model_.core.id.column));
  for (int32_t i = 0; i < count; ++i) ids[i] = JoinWords(ids[i], high[i]);
  const RigidState none;
  const BodyLayout& layout =
      layout_.emplace(rigid_, std::move(ids), shapes, set_.state ? *set_.state : none, colliders_);
  tables_.count = count;
  tables_.shape_numbers = shapes;
  tables_.proxy_count = static_cast<int32_t>(layout.proxies.size());
  tables_.proxies.Assign(layout.proxies);
  tables_.bodies.Resize(count + 1);
  tables_.velocities.Resize(count + 1);
  displacements_.Reserve(count + 1);
  rotations_.Reserve(count + 1);
  body_states_.buffer.Assign(layout.body_states);
  sleep_states_.buffer.Assign(std::vector<int32_t>(count, kSleepUnknown));
  joint_edges_.buffer.Assign(layout.joint_edges);
  joint_states_.buffer.Assign(layout.joint_states);
  joint_step_data_.Reserve(layout.joint_edges.size());
  excluded_.Assign(layout.excluded);
  are_all_still_ = false;
  used_manifolds_ = std::ssize(layout.manifolds);
  step_rate_tally_.Drop();
  return broad_phase_.Load(layout);
}

absl::Status RigidSolver::Save() {
  if (std::exchange(is_saved_, true)) return absl::OkStatus();
  RigidState state;
  body_states_.Download(tables_.count);
  joint_states_.Download(rigid_.joints.size());
  RETURN_IF_ERROR(broad_phase_.Save(body_states_.buffer, used_manifolds_, state.manifolds));
  ASSIGN_OR_RETURN(const auto bodies, body_states_.copy.Await());
  state.bodies.assign(bodies.begin(), bodies.end());
  ASSIGN_OR_RETURN(const auto joints, joint_states_.copy.Await());
  state.joints.assign(joints.begin(), joints.end());
  set_.state = std::make_shared<const RigidState>(std::move(state));
  return absl::OkStatus();
}

BodiesInReach RigidSolver::InReachOf(const Bounds& near, double seconds) {
  return {columns(), set_.particles[rigid_.shape], tables_.ViewOn(0).shapes, near, seconds};
}

absl::StatusOr<RigidSolver::NearBodies> RigidSolver::FindNear(const Bounds& near, double seconds) {
  device_.Launch("rigid.pace", {0, tables_.count}, TallyBodySpeed{InReachOf(near, seconds)});
  ASSIGN_OR_RETURN(const Tally tally, device_.TakeTally());
  const Peak fastest = Peak::Of(tally);
  return NearBodies{tally.sum, Sqrt(fastest.size), fastest.owner};
}

void RigidSolver::StartStepRateTally() {
  const Bounds everywhere = {{-kFar, -kFar, -kFar}, {kFar, kFar, kFar}};
  device_.Launch("rigid.pace", {0, tables_.count},
                 TallyBodyStepRate{InReachOf(everywhere, 0), body_states_.buffer});
  step_rate_tally_.Take();
}

absl::StatusOr<double> RigidSolver::LongestStep(double longest) {
  if (are_all_still_ || longest <= kMinRigidStepSeconds) return longest;
  if (!step_rate_tally_.is_pending()) StartStepRateTally();
  ASSIGN_OR_RETURN(const Tally tally, step_rate_tally_.Await());
  return StepOfRate(tally, longest);
}

absl::StatusOr<double> RigidSolver::LongestStepNear(const Bounds& near, double longest) {
  if (longest <= kMinRigidStepSeconds) return longest;
  device_.Launch("rigid.pace", {0, tables_.count},
                 TallyBodyStepRate{InReachOf(near, longest), body_states_.buffer});
  ASSIGN_OR_RETURN(const Tally tally, device_.TakeTally());
  return StepOfRate(tally, longest);
}

void RigidSolver::Load(Attribute<Vec3f> start_velocity, bool goes_on) {
  ParticleSet& p = set_.particles;
  device_.Launch(
      "rigid.open", {0, tables_.count + 1},
      LoadBodies{columns(), p[start_velocity], p[rigid_.shape], tables_.ViewOn(0).shapes,
                 body_states_.buffer, tables_.count, Cast<float>(model_.gravity),
                 static_cast<float>(seconds()), goes_on, tables_.bodies.on(0), solver_state()});
}

absl::Status RigidSolver::BeginStep(const TimeStep& step, const Machine& machine) {
  step_rate_tally_.Drop();
  steps_ = step.number;
  from_ = step.from;
  to_ = step.to;
  machine_ = machine;
  const size_t driven = host_drives_.size();
  FindKinematicDrives(rigid_, layout_.value(), from_, to_, host_drives_);
  const auto is_stationary = [](const KinematicDrive& drive) {
    return drive.weight == 1 && drive.velocity.SpeedSquared(1) == 0;
  };
  is_idle_ = tables_.count == 0 ||
             (are_all_still_ && can_idle_ && !colliders_.moves() && driven == host_drives_.size() &&
              std::ranges::all_of(host_drives_, is_stationary));
  if (is_idle_) return absl::OkStatus();
  is_saved_ = false;
  ParticleSet& p = set_.particles;
  const Out<Body> bodies = tables_.bodies.on(0);
  Load(rigid_.start_velocity, /*goes_on=*/false);
  if (!rigid_.body_rules.empty()) {
    device_.Launch(
        "rigid.body_rules", {0, tables_.count},
        ApplyBodyRules{constants_.body_rules, static_cast<int32_t>(rigid_.body_rules.size()),
                       constants_.rule_targets, machine, p[model_.aging.value().age],
                       columns().spin, bodies, solver_state()});
    ASSIGN_OR_RETURN(const Tally tally, device_.TakeTally());
    RETURN_IF_ERROR(CheckFinite(rigid_.body_rule_names, tally));
  }
  drives_.Assign(host_drives_);
  device_.Launch("rigid.drive", {0, static_cast<int32_t>(host_drives_.size())},
                 ApplyKinematicDrives{drives_, body_states_.buffer, static_cast<float>(seconds()),
                                      bodies, solver_state()});
  ASSIGN_OR_RETURN(are_pairs_new_, broad_phase_.Update(seconds(), max_fall(), colliders_));
  return absl::OkStatus();
}

absl::Status RigidSolver::BeginInnerStep(const TimeStep& part) {
  const bool is_first = part.from == from_;
  step_rate_tally_.Drop();
  steps_ = part.number;
  from_ = part.from;
  to_ = part.to;
  is_saved_ = false;
  if (!is_first) Load(model_.core.velocity, /*goes_on=*/true);
  ASSIGN_OR_RETURN(const bool are_new, broad_phase_.Update(seconds(), max_fall(), colliders_));
  are_pairs_new_ = are_new || (is_first && are_pairs_new_);
  return absl::OkStatus();
}

absl::Status RigidSolver::UpdateJoints() {
  RETURN_IF_ERROR(AwaitFinalize());
  if (!std::exchange(has_broken_, false)) return absl::OkStatus();
  std::vector<int32_t> all(tables_.count);
  std::iota(all.begin(), all.end(), 0);
  RETURN_IF_ERROR(Save());
  return RebuildLayout(all);
}

absl::Status RigidSolver::BeginSubsteps(int count, In<int64_t> particle_contacts) {
  const PairView pairs = broad_phase_.pairs();
  const BodyView view = tables_.ViewOn(0);
  device_.Launch("rigid.collide", {0, pairs.count},
                 CollidePairs{view, colliders_.view(), tables_.swept.on(0), excluded_,
                              static_cast<int32_t>(layout_.value().excluded.size()), seconds(),
                              max_fall(), pairs});
  const Domain max_events = {
      0, static_cast<int32_t>(broad_phase_.manifold_count() + rigid_.joints.size() + 1)};
  const BodyContactReporter reporter{
      reports_ ? events_.ViewFor(max_events) : AppendView<ContactEvent>{},
      constants_.min_object_speeds, constants_.min_collider_speeds, from_, seconds()};
  RETURN_IF_ERROR(PreSolve(reporter, particle_contacts));
  constraints_.Prepare({view, joint_view(), pairs.manifolds, reporter, steps_, count});
  return absl::OkStatus();
}

absl::Status RigidSolver::EndStep(std::vector<ContactEvent>& events) {
  if (is_idle_) return absl::OkStatus();
  constraints_.Finish();
  RETURN_IF_ERROR(Finalize());
  if (!reports_) return absl::OkStatus();
  const auto earlier = std::ssize(events);
  RETURN_IF_ERROR(events_.Drain(events));
  has_broken_ = std::any_of(events.begin() + earlier, events.end(),
                            [](const ContactEvent& event) { return event.joint >= 0; });
  return absl::OkStatus();
}

absl::Status RigidSolver::PreSolve(const BodyContactReporter& reporter,
                                   In<int64_t> particle_contacts) {
  const PairView pairs = broad_phase_.pairs();
  const BodyView view = tables_.ViewOn(0);
  const In<float> age = set_.particles[model_.aging.value().age];
  const auto joints = static_cast<int32_t>(rigid_.joints.size());
  Tally changes = {are_pairs_new_ ? 1 : 0};
  if (joints > 0) {
    device_.Launch("rigid.open_joints", {0, joints},
                   PrepareJoints{joint_view(), machine_, age, seconds(), joint_edges_.buffer});
    ASSIGN_OR_RETURN(const Tally tally, device_.TakeTally());
    RETURN_IF_ERROR(CheckFinite(rigid_.joint_names, tally));
    changes.Add(tally);
  }
  pair_edges_.buffer.Reserve(pairs.count);
  device_.Launch(
      "rigid.review", {0, pairs.count},
      PreSolvePairs{view, colliders_.view(), pairs, constants_.contact_rules,
                    static_cast<int32_t>(rigid_.contact_rules.size()), constants_.rule_targets,
                    machine_, age, reporter, are_pairs_new_, pair_edges_.buffer});
  device_.Launch("rigid.judge", {0, view.count},
                 UpdateSleepStates{view, particle_contacts, sleep_settings(), body_states_.buffer,
                                   sleep_states_.buffer});
  const auto download = [&] {
    sleep_states_.Download(view.count);
    pair_edges_.Download(pairs.count);
    joint_edges_.Download(joints);
  };
  // If the graph is likely to need rebuilding, its inputs are downloaded before the tally, so that
  // one wait serves both.
  const bool is_early = changes.sum > 0 || (has_graph_changed_ && device_.is_async());
  if (is_early) download();
  ASSIGN_OR_RETURN(const Tally tally, device_.TakeTally());
  RETURN_IF_ERROR(CheckFinite(rigid_.contact_rule_names, tally));
  used_manifolds_ = tally.second_sum;
  has_graph_changed_ = changes.sum + tally.sum > 0;
  if (!has_graph_changed_) return absl::OkStatus();
  if (!is_early) download();
  ASSIGN_OR_RETURN(const auto sleep_states, sleep_states_.copy.Await());
  ASSIGN_OR_RETURN(const auto pair_edges, pair_edges_.copy.Await());
  ASSIGN_OR_RETURN(const auto joint_edges, joint_edges_.copy.Await());
  constraints_.BuildGraph(sleep_states, pair_edges, joint_edges);
  return absl::OkStatus();
}

absl::Status RigidSolver::Finalize() {
  device_.Launch("rigid.close", {0, tables_.count},
                 FinalizeBodies{tables_.ViewOn(0), constraints_.activity(), solver_state(),
                                colliders_.view(), constants_.is_passable, sleep_settings(),
                                static_cast<float>(seconds()), columns(), body_states_.buffer});
  finalize_tally_.Take();
  return device_.runs_ahead() ? absl::OkStatus() : AwaitFinalize();
}

absl::Status RigidSolver::AwaitFinalize() {
  if (!finalize_tally_.is_pending()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Tally tally, finalize_tally_.Await());
  are_all_still_ = tally.sum == 0;
  if (tally.second_sum > 0) set_.may_have_dead = true;
  if (tally.peak == 0) return absl::OkStatus();
  return absl::OutOfRangeError(
      absl::StrFormat("\"%s\" reached the edge of the world, %.0f m from the origin at this "
                      "spacing; catch it with a collider or a kill, or "
                      "lower what drives it",
                      model_.objects[tally.peak - 1].name, model_.scale.world_radius()));
}

BodyColumns RigidSolver::columns() {
  ParticleSet& p = set_.particles;
  const RotationAttributes& attributes = model_.rotation.value();
  const auto part = [&](int i) { return p[attributes.OrientationPart(i)]; };
  return {model_.scale,
          p[model_.core.position],
          p[model_.core.velocity],
          {part(0), part(1), part(2), part(3)},
          p[attributes.spin],
          p[model_.core.object]};
}

SleepSettings RigidSolver::sleep_settings() const {
  return {model_.solver.sleep ? kTimeBeforeSleep : SleepSettings::kNever,
          static_cast<float>(Length(model_.gravity))};
}

}  // namespace spindrift
