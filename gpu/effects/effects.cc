#include "gpu/effects/effects.h"

#include <absl/strings/str_format.h>

#include "gpu/fluid/move_kernels.h"

namespace spindrift {
namespace {

template <class Effect>
Effect WithRegionAt(const Staged<Effect>& staged, double time) {
  Effect effect = staged.effect;
  if (staged.region) effect.selection.to_region = staged.region->PoseAt(time).to_local;
  return effect;
}

Field FieldAt(const Staged<Field>& staged, double time) {
  Field field = WithRegionAt(staged, time);
  const Affine to_world = staged.motion.At(time);
  const Vec3d vector = Cast<double>(field.vector);
  field.centre = Cast<float>(to_world(Cast<double>(field.centre)));
  field.vector = Cast<float>(DirectionOr(to_world.Linear(vector), {}) * Length(vector));
  return field;
}

absl::Status Explain(int64_t packed, const Model& model, const EffectsModel& effects) {
  const auto culprit = static_cast<size_t>(packed & INT32_MAX);
  switch (static_cast<Fault>(packed >> 32)) {
    case Fault::kNone:
      return absl::OkStatus();
    case Fault::kLeftWorld:
      return absl::OutOfRangeError(absl::StrFormat(
          "\"%s\" reached the edge of the world, %.0f m from the origin at this spacing; give it a "
          "lifetime, or catch it with a collider or a kill",
          model.objects[culprit].name, model.scale.world_radius()));
    case Fault::kPushNotFinite:
      return absl::OutOfRangeError(absl::StrFormat(
          "the fields give \"%s\" a velocity that is not finite; look for a division by zero, or "
          "the root or logarithm of a negative number, in their expressions",
          model.objects[culprit].name));
    default:
      const size_t births = effects.birth_rules.size();
      return absl::OutOfRangeError(
          (culprit < births ? effects.birth_rules[culprit] : effects.step_rules[culprit - births])
              .name +
          " gives a value that is not finite; look for a division by zero, or the root or "
          "logarithm of a negative number");
  }
}

}  // namespace

Effects::OnDevice::OnDevice(Device& device, const EffectsModel& effects,
                            const std::vector<Ball>& all_balls)
    : code(device, effects.code),
      listed_objects(device, effects.listed_objects),
      balls(device, all_balls),
      fields(device),
      solids(device),
      contacts(device) {
  std::vector<Solid> views;
  views.reserve(effects.solids.size());
  for (const Shape& shape : effects.solids)
    views.push_back(meshes.emplace_back(device, *shape.mesh()).solid());
  solids.Assign(views);
}

Effects::Effects(const Model& model, Sets sets, std::span<Device* const> devices,
                 const std::vector<DeviceColliders>& colliders)
    : model_(model),
      effects_(model.effects.value()),
      sets_(std::move(sets)),
      colliders_(colliders),
      reports_(model.ReportsContacts()),
      flock_(devices, sets_.sorted.transport()) {
  std::vector<Ball> balls;
  balls.reserve(model.objects.size());
  for (const Object& object : model.objects) {
    balls.push_back(object.plain ? Ball{model.scale.spacing / 2, *object.plain}
                                 : Ball{model.scale.spacing * kLiquidContactSpacings,
                                        {0, object.liquid.restitution}});
  }
  for (Device* device : devices) on_devices_.emplace_back(*device, effects_, balls);
}

absl::Status Effects::GreetSeeds(double time) {
  step_ = {time, time, -1};
  for (const Share& share : AllShares()) RunRules(effects_.seed_rules, 0, share);
  return Collect();
}

void Effects::Begin(const Interval& step) {
  step_ = step;
  earlier_contacts_ = sets_.contacts.size();
  placed_fields_.clear();
  for (const Staged<Field>& field : effects_.fields) {
    if (field.effect.kind == Field::Kind::kFlock) continue;
    placed_fields_.push_back(FieldAt(field, (step.from + step.to) / 2));
  }
  for (OnDevice& device : on_devices_) device.fields.Assign(placed_fields_);
}

absl::Status Effects::SteerFlocks() {
  for (const Staged<Field>& field : effects_.fields) {
    if (field.effect.kind != Field::Kind::kFlock) continue;
    RETURN_IF_ERROR(flock_.Steer(FieldAt(field, step_.from), model_.scale, AllShares(),
                                 [&](const Share& share) { return ViewOf(share, step_.from); }));
  }
  return absl::OkStatus();
}

absl::Status Effects::PushSorted() {
  if (placed_fields_.empty()) return absl::OkStatus();
  for (Partition& part : sets_.sorted) {
    // Ghosts too: they are exact copies, so this costs less than sending them again.
    const Share share{part.particles, part.device_number, true, part.particles.all()};
    part.device.Launch(
        "effects.push_sorted", share.domain,
        spindrift::PushSorted{ViewOf(share, (step_.from + step_.to) / 2), FieldsOn(share)});
  }
  if (model_.rigid) {
    const Share share = sets_.bodies.share();
    share.Launch(
        "effects.push_bodies",
        spindrift::PushSorted{ViewOf(share, (step_.from + step_.to) / 2), FieldsOn(share)});
  }
  return Collect();
}

void Effects::TouchSorted() {
  for (const Share& share : AllShares()) {
    const ColliderView& colliders = colliders_[share.device_number].view();
    if (!share.is_sorted || colliders.is_plain) continue;
    share.Launch(
        "effects.touch_sorted",
        spindrift::TouchSorted{ViewOf(share, step_.to), colliders, OpenContacts(share),
                               share.particles[model_.HasLiquid() ? model_.fluid.trial_velocity
                                                                  : model_.core.velocity],
                               model_.scale.spacing * kLiquidContactSpacings});
  }
}

absl::Status Effects::Advance() {
  for (const Share& share : AllShares()) {
    if (!share.is_plain()) {
      share.Launch("effects.age_sorted", AgeSorted{ViewOf(share, step_.to)});
    } else {
      Move(share);
    }
  }
  for (const Emitter& emitter : effects_.emitters) RETURN_IF_ERROR(Emit(emitter));
  for (const Share& share : AllShares()) {
    if (share.is_plain()) Turn(share);
    if (model_.is_planar)
      share.Launch("effects.flatten", Flatten{share.particles[model_.core.position].z,
                                              share.particles[model_.core.velocity].z});
    RunRules(effects_.step_rules, static_cast<int32_t>(effects_.birth_rules.size()), share);
  }
  RETURN_IF_ERROR(SortContacts());
  RETURN_IF_ERROR(Collect());
  return sets_.plain.Recount(sets_.sorted.transport());
}

void Effects::Move(const Share& share) {
  const EffectAttributes& attributes = effects_.attributes;
  ParticleSet& p = share.particles;
  share.Launch("effects.fly",
               Fly{ViewOf(share, (step_.from + step_.to) / 2), FieldsOn(share),
                   Cast<float>(model_.gravity), colliders_[share.device_number].view(),
                   on_devices_[share.device_number].balls, p[attributes.room], OpenContacts(share),
                   attributes.spin ? p[*attributes.spin] : VectorOut{},
                   attributes.whitewater ? p[*attributes.whitewater] : Out<int32_t>{}});
}

void Effects::Turn(const Share& share) {
  const EffectAttributes& attributes = effects_.attributes;
  if (!attributes.spin || !attributes.orientation) return;
  ParticleSet& p = share.particles;
  const auto part = [&](int i) { return p[Attribute<float>{attributes.orientation->plane + i}]; };
  share.Launch("effects.turn", spindrift::Turn{p[attributes.age],
                                               p[*attributes.spin],
                                               {part(0), part(1), part(2), part(3)},
                                               static_cast<float>(step_.to - step_.from)});
}

void Effects::RunRules(const std::vector<Staged<Rule>>& rules, int32_t first_number,
                       const Share& share, std::span<const int> given) {
  for (const Staged<Rule>& rule : rules) {
    const int32_t number = first_number++;
    const auto plane = static_cast<int>(effects_.attributes.first_word + rule.effect.first_word);
    if (std::ranges::count(given, plane) > 0) continue;
    share.Launch("effects.rule",
                 RunRule{ViewOf(share, step_.to), WithRegionAt(rule, step_.to), number});
  }
}

ContactReporter Effects::OpenContacts(const Share& share) {
  if (!reports_) return {};
  return {on_devices_[share.device_number].contacts.Open(share.domain), step_.to};
}

absl::Status Effects::SortContacts() {
  std::vector<ContactEvent>& contacts = sets_.contacts;
  if (reports_) {
    for (OnDevice& device : on_devices_) RETURN_IF_ERROR(device.contacts.Drain(contacts));
    std::vector<ContactEvent> fresh(contacts.begin() + static_cast<ptrdiff_t>(earlier_contacts_),
                                    contacts.end());
    RETURN_IF_ERROR(sets_.sorted.transport().Gather(fresh));
    contacts.resize(earlier_contacts_);
    if (sets_.sorted.transport().is_first())
      contacts.insert(contacts.end(), fresh.begin(), fresh.end());
  }
  if (contacts.size() == earlier_contacts_) return absl::OkStatus();
  const auto key = [](const ContactEvent& e) {
    return std::tuple(e.time, e.id, e.other, e.collider, e.joint,
                      std::bit_cast<std::array<int32_t, 3>>(e.position),
                      std::bit_cast<std::array<int32_t, 3>>(e.normal));
  };
  std::sort(contacts.begin() + static_cast<ptrdiff_t>(earlier_contacts_), contacts.end(),
            [&](const ContactEvent& a, const ContactEvent& b) { return key(a) < key(b); });
  // One takes less memory than a particle.
  return MakeRoomFor(std::ssize(contacts), "the contact events", "raise their least_speed");
}

absl::Status Effects::Collect() {
  ASSIGN_OR_RETURN(const Tally tally, sets_.sorted.Collect());
  RETURN_IF_ERROR(Explain(tally.peak, model_, effects_));
  RETURN_IF_ERROR(sets_.plain.CountDeaths(tally.sum));
  if (tally.sum > 0) sets_.bodies.may_have_dead = true;
  if (tally.second_sum == 0) return absl::OkStatus();
  RETURN_IF_ERROR(sets_.mourn());
  absl::InlinedVector<ParticleSet*, 8> sets;
  for (Partition& part : sets_.sorted) sets.push_back(&part.particles);
  return ParticleSet::RemoveNegative(sets, model_.core.object);
}

// The sorted set's partitions, then the plain particles', then the rigid bodies.
Shares Effects::AllShares() const {
  Shares shares;
  for (Partition& part : sets_.sorted) {
    shares.push_back({part.particles, part.device_number, true, part.particles.owned()});
  }
  for (PlainSet::Part& part : sets_.plain) {
    shares.push_back({part.particles, part.device_number, false, part.particles.owned()});
  }
  if (model_.rigid) shares.push_back(sets_.bodies.share());
  return shares;
}

EffectView Effects::ViewOf(const Share& share, double time) const {
  ParticleSet& p = share.particles;
  const OnDevice& device = on_devices_[share.device_number];
  const EffectAttributes& attributes = effects_.attributes;
  EffectView view{{.code = device.code,
                   .id = p[model_.core.id],
                   .lifetime = p[attributes.lifetime],
                   .time = static_cast<float>(time),
                   .step_seconds = static_cast<float>(step_.to - step_.from),
                   .seed = effects_.seed,
                   .step_seed = Stir(effects_.seed, static_cast<uint32_t>(step_.steps))},
                  device.listed_objects,
                  device.solids,
                  model_.scale,
                  share.is_sorted,
                  p[model_.core.position],
                  p[model_.core.velocity],
                  p[model_.core.object],
                  p[attributes.age]};
  for (int plane = attributes.first_word; plane < model_.schema.plane_count(); ++plane) {
    view.machine.words[plane - attributes.first_word] = p.plane(plane);
  }
  return view;
}

FieldList Effects::FieldsOn(const Share& share) const {
  return {on_devices_[share.device_number].fields, static_cast<int32_t>(placed_fields_.size())};
}

}  // namespace spindrift
