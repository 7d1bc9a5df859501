// The part of Effects that adds particles.
#include <absl/strings/str_format.h>

#include "gpu/collider/evict_kernel.h"
#include "gpu/effects/effects.h"

namespace spindrift {

absl::Status Effects::MakeRoomFor(int64_t count, const std::string& maker,
                                  const char* advice) const {
  const absl::Status room =
      sets_.make_room(sets_.sorted.count() + sets_.plain.count() + sets_.bodies.count() + count);
  if (room.ok()) return absl::OkStatus();
  return absl::OutOfRangeError(
      absl::StrFormat("%s would outgrow the memory: %s; %s", maker, room.message(), advice));
}

absl::Status Effects::Admit(HostParticles& born, std::span<const int> given) {
  AddParticles(born, given);
  return Collect();
}

bool Effects::Bear(const Emitter& emitter, const Birth& birth, int64_t first) {
  const EffectAttributes& attributes = effects_.attributes;
  bool is_in_world = true;
  const auto set = [&](int64_t i, const Vec3d& place, double age) {
    const Position position = model_.scale.ToUnits(place);
    is_in_world = is_in_world && InsideWorld(position);
    born_.Set(model_.core.position, i, position);
    born_.Set(model_.core.velocity, i, Cast<float>(birth.velocity));
    born_.Set(model_.core.object, i, emitter.object);
    if (emitter.colour) born_.Set(*emitter.colour, i, birth.colour);
    if (emitter.uv) born_.Set(*emitter.uv, i, birth.uv);
    born_.Set(attributes.age, i, static_cast<float>(age));
    born_.Set(attributes.lifetime, i, static_cast<float>(birth.lifetime));
  };
  const double time = Min(birth.time, step_.to);
  const Structure* structure = model_.objects[emitter.object].structure.get();
  const bool is_rigid = model_.objects[emitter.object].is_rigid_body();
  if (structure == nullptr && !is_rigid) {
    // A hair along its way, so that a surface which is also a collider has it on a definite side.
    set(first, birth.position + birth.direction * (1e-4 * model_.scale.spacing), step_.from - time);
    return is_in_world;
  }
  // It is turned at random, and has flown straight since its birth.
  Dice dice(emitter.seed, sets_.next_id + first);
  const Vec3d axis = model_.is_planar ? Axis(2) : dice.Direction();
  const Quaternion<float> turn = TurnAbout<1>(Cast<float>(axis * (360 * dice.Fraction())));
  if (is_rigid) {
    set(first, birth.position + birth.velocity * (step_.to - time), step_.to - time);
    model_.rigid->Write(
        {.form = model_.rigid->objects[emitter.object].emitted_form, .placement = {{}, turn}},
        attributes, first, born_);
    return is_in_world;
  }
  sets_.pieces.Add(sets_.next_id + first, Piece(emitter.object, *structure, turn));
  Bounds bounds;
  for (const Vec3d& rest : structure->rest) bounds.Include(rest);
  Affine place = AxesOf(turn);
  place.offset = birth.position + birth.velocity * (step_.to - time);
  for (int32_t i = 0; i < structure->size(); ++i)
    set(first + i, place(structure->rest[i] - bounds.centre()), step_.to - time);
  return is_in_world;
}

absl::Status Effects::Emit(const Emitter& emitter) {
  const double since = step_.steps == 0 ? -kFar : step_.from;
  const Structure* structure = model_.objects[emitter.object].structure.get();
  const int64_t each = structure == nullptr ? 1 : structure->size();
  const int64_t count =
      Min<int64_t>(emitter.BornBy(step_.to) - emitter.BornBy(since), INT64_MAX / 4 / each) * each;
  if (count == 0) return absl::OkStatus();
  RETURN_IF_ERROR(MakeRoomFor(count, "emitter \"" + emitter.name + "\"",
                              "lower its rate, or give it a shorter lifetime"));
  born_.Resize(model_.schema, 0);
  born_.Resize(model_.schema, count);
  const EffectAttributes& attributes = effects_.attributes;
  int64_t i = 0;
  bool is_in_world = true;
  RETURN_IF_ERROR(emitter.Emit(since, step_.to, step_.from, [&](const Birth& birth) {
    is_in_world = Bear(emitter, birth, std::exchange(i, i + each)) && is_in_world;
  }));
  if (!is_in_world) {
    return absl::OutOfRangeError(absl::StrFormat(
        "emitter \"%s\" is beyond the edge of the world, %.0f m from the origin at this spacing",
        emitter.name, model_.scale.world_radius()));
  }
  const int given[] = {emitter.colour ? emitter.colour->plane : -1,
                       emitter.uv ? emitter.uv->plane : -1};
  for (const Share& share : AddParticles(born_, given)) {
    if (structure != nullptr || share.is_rigid) continue;
    for (int32_t n = 0; n < std::ssize(model_.colliders); ++n) {
      const Collider& collider = model_.colliders[n];
      if (collider.shape().mesh() == nullptr || !collider.shape().has_inside() ||
          collider.container())
        continue;
      share.Launch("colliders.evict",
                   Evict{colliders_[share.device_number].view(), n, model_.scale,
                         share.particles[model_.core.position], share.particles[attributes.room]});
    }
    Move(share);
  }
  return absl::OkStatus();
}

// Any partition will do: the sorted set's next migration sends each particle to its owner. Every
// rank works out every birth, and keeps its own partitions' share.
std::vector<Share> Effects::AddParticles(HostParticles& born, std::span<const int> given) {
  for (int64_t i = 0; i < born.count; ++i) born.Set(model_.core.id, i, sets_.next_id++);
  const Object& object = model_.objects[born.Get(model_.core.object, 0)];
  const Shares shares = AllShares();
  std::vector<Share> added;
  const auto add = [&](const Share& to, int64_t first, int64_t count) {
    Share& share = added.emplace_back(to);
    share.particles.Upload(born, first, static_cast<int32_t>(count));
    share.domain = {share.domain.end, static_cast<int32_t>(share.domain.end + count)};
    RunRules(effects_.birth_rules, 0, share, given);
  };
  if (object.is_rigid_body()) add(shares.back(), 0, born.count);
  const int64_t partitions = object.is_rigid_body() ? 0 : sets_.sorted.partition_count();
  const int64_t own = std::ssize(shares) / 2;
  for (int64_t i = 0, first = 0; i < partitions; ++i) {
    // The odd ones go to each partition in turn.
    const int64_t count = (born.count + (i + sets_.next_id) % partitions) / partitions;
    if (const int64_t index = i - sets_.sorted.begin()->number; index >= 0 && index < own)
      add(shares[object.is_sorted() ? index : own + index], first, count);
    first += count;
  }
  return added;
}

}  // namespace spindrift
