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

Effects::Effects(const Model& model, Sets sets, std::span<Device* const> devices,
                 const std::vector<DeviceColliders>& colliders)
    : model_(model), effects_(model.effects.value()), sets_(sets), colliders_(colliders) {
  std::vector<Ball> balls;
  for (const Object& object : model.objects) {
    balls.push_back(object.plain ? Ball{model.scale.spacing / 2, *object.plain}
                                 : Ball{model.scale.spacing * kLiquidContactSpacings,
                                        {0, object.liquid.restitution}});
  }
  for (Device* device : devices) {
    on_devices_.push_back({{*device, effects_.code},
                           {*device, effects_.listed_objects},
                           {*device, balls},
                           Buffer<Field>(*device)});
  }
}

absl::Status Effects::GreetSeeds(double time) {
  step_ = {time, time, -1};
  for (const Share& share : AllShares()) RunRules(effects_.birth_rules, 0, share);
  return Collect();
}

void Effects::Begin(const Interval& step) {
  step_ = step;
  placed_fields_.clear();
  for (const Staged<Field>& field : effects_.fields) {
    placed_fields_.push_back(FieldAt(field, (step.from + step.to) / 2));
  }
  for (OnDevice& device : on_devices_) device.fields.Assign(placed_fields_);
}

absl::Status Effects::PushLiquid() {
  if (placed_fields_.empty()) return absl::OkStatus();
  for (Partition& part : sets_.liquid) {
    // Ghosts too: they are exact copies, so this costs less than sending them again.
    const Share share{part.particles, part.device_number, true, part.particles.all()};
    part.device.Launch(
        "effects.push_liquid", share.domain,
        spindrift::PushLiquid{ViewOf(share, (step_.from + step_.to) / 2), FieldsOn(share)});
  }
  return Collect();
}

absl::Status Effects::Advance() {
  for (const Share& share : AllShares()) {
    if (share.is_liquid) {
      share.particles.device().Launch("effects.age_liquid", share.domain,
                                      AgeLiquid{ViewOf(share, step_.to)});
    } else {
      Move(share);
    }
  }
  SD_TRY(Emit());
  for (const Share& share : AllShares()) {
    RunRules(effects_.step_rules, static_cast<int32_t>(effects_.birth_rules.size()), share);
  }
  return Collect();
}

absl::Status Effects::Emit() {
  const double since = step_.steps == 0 ? -kFar : step_.from;
  const EffectAttributes& attributes = effects_.attributes;
  for (const Emitter& emitter : effects_.emitters) {
    const int64_t count = emitter.BornBy(step_.to) - emitter.BornBy(since);
    if (count == 0) continue;
    if (const absl::Status room =
            sets_.make_room(sets_.liquid.count() + sets_.plain.count() + count);
        !room.ok()) {
      return absl::OutOfRangeError(
          absl::StrFormat("emitter \"%s\" would outgrow the memory: %s; lower its rate, or give it "
                          "a shorter lifetime",
                          emitter.name, room.message()));
    }
    // Values that are not set here stay zero from one use to the next.
    born_.Resize(model_.schema, count);
    int64_t i = 0;
    bool is_in_world = true;
    SD_TRY(emitter.Emit(since, step_.to, step_.from, [&](const Birth& birth) {
      const Position position = model_.scale.ToUnits(birth.position);
      is_in_world = is_in_world && InsideWorld(position);
      born_.Set(model_.core.position, i, position);
      born_.Set(model_.core.velocity, i, Cast<float>(birth.velocity));
      born_.Set(model_.core.id, i, sets_.next_id++);
      born_.Set(model_.core.object, i, emitter.object);
      born_.Set(attributes.age, i, static_cast<float>(step_.from - Min(birth.time, step_.to)));
      born_.Set(attributes.lifetime, i++, static_cast<float>(birth.lifetime));
    }));
    if (!is_in_world) {
      return absl::OutOfRangeError(absl::StrFormat(
          "emitter \"%s\" is beyond the edge of the world, %.0f m from the origin at this spacing",
          emitter.name, model_.scale.world_radius()));
    }
    AddParticles(born_, !model_.objects[emitter.object].plain);
  }
  return absl::OkStatus();
}

// Any partition will do: a liquid's next migration sends each particle to its owner.
void Effects::AddParticles(const HostParticles& born, bool is_liquid) {
  const std::vector<Share> shares = AllShares();
  const int64_t partitions = std::ssize(shares) / 2;
  int64_t first = 0;
  for (int64_t i = 0; i < partitions; ++i) {
    Share share = shares[is_liquid ? i : partitions + i];
    // The odd ones go to each partition in turn.
    const auto count =
        static_cast<int32_t>((born.count + (i + sets_.next_id) % partitions) / partitions);
    share.particles.Upload(born, std::exchange(first, first + count), count);
    share.domain = {share.domain.end, share.domain.end + count};
    RunRules(effects_.birth_rules, 0, share);
    Move(share);
  }
}

void Effects::Move(const Share& share) {
  share.particles.device().Launch(
      "effects.fly", share.domain,
      Fly{ViewOf(share, (step_.from + step_.to) / 2), FieldsOn(share), Cast<float>(model_.gravity),
          colliders_[share.device_number].view(), on_devices_[share.device_number].balls,
          share.particles[effects_.attributes.room]});
}

void Effects::RunRules(const std::vector<Staged<Rule>>& rules, int32_t first_number,
                       const Share& share) {
  for (const Staged<Rule>& rule : rules) {
    share.particles.device().Launch(
        "effects.rule", share.domain,
        RunRule{ViewOf(share, step_.to), WithRegionAt(rule, step_.to), first_number++});
  }
}

absl::Status Effects::Collect() {
  SD_ASSIGN(const Tally tally, sets_.liquid.Collect());
  SD_TRY(Explain(tally.peak, model_, effects_));
  SD_TRY(sets_.plain.CountDeaths(tally.sum));
  if (tally.second_sum == 0) return absl::OkStatus();
  for (Partition& part : sets_.liquid) SD_TRY(part.particles.RemoveNegative(model_.core.object));
  return absl::OkStatus();
}

// The liquid's partitions, then the plain particles'.
std::vector<Effects::Share> Effects::AllShares() const {
  std::vector<Share> shares;
  for (Partition& part : sets_.liquid) {
    shares.push_back({part.particles, part.device_number, true, part.particles.owned()});
  }
  for (PlainSet::Part& part : sets_.plain) {
    shares.push_back({part.particles, part.device_number, false, part.particles.owned()});
  }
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
                  model_.scale,
                  share.is_liquid,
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
