#include "gpu/simulation/births.h"

#include <absl/container/inlined_vector.h>
#include <absl/strings/str_format.h>

#include "gpu/collider/evict_kernel.h"
#include "gpu/flip/flip_solver.h"
#include "gpu/simulation/deaths.h"

namespace spindrift {
namespace {

// The same as AddParticles, but it does not wait. Returns the spans that hold the new particles. A
// sorted particle may go to any partition, because the next migration sends it to its owner.
std::vector<ParticleSpan> StartAdding(World& world, const TimeStep& step, HostParticles& born,
                                      std::span<const int> given) {
  const Model& model = world.model;
  ParticleSets& sets = world.sets;
  for (int64_t i = 0; i < born.count; ++i) born.Set(model.core.id, i, sets.next_id++);
  const Object& object = model.objects[born.Get(model.core.object, 0)];
  const ParticleSpans spans = sets.Spans();
  std::vector<ParticleSpan> added;
  const auto add = [&](const ParticleSpan& to, int64_t first, int64_t count) {
    ParticleSpan& span = added.emplace_back(to);
    span.particles.Upload(born, first, static_cast<int32_t>(count));
    span.domain = {span.domain.end, static_cast<int32_t>(span.domain.end + count)};
    if (world.effects) world.effects->rules.RunOnBirths(span, step, given);
  };
  if (object.is_rigid_body()) add(spans.back(), 0, born.count);
  const int64_t partitions = object.is_rigid_body() ? 0 : sets.sorted.partition_count();
  const int64_t own = std::ssize(spans) / 2;
  for (int64_t i = 0, first = 0; i < partitions; ++i) {
    // The remainder goes to different partitions each time, so that small batches spread evenly.
    const int64_t count = (born.count + (i + sets.next_id) % partitions) / partitions;
    if (const int64_t index = i - sets.sorted.begin()->number; index >= 0 && index < own)
      add(spans[object.is_sorted() ? index : own + index], first, count);
    first += count;
  }
  return added;
}

// Writes one birth to `world.newborn` from the row `first` on: a particle, a rigid body or a whole
// structure. Returns whether it lies within the world.
bool WriteBirth(World& world, const TimeStep& step, const Emitter& emitter, const Birth& birth,
                int64_t first) {
  const Model& model = world.model;
  HostParticles& born = world.newborn;
  bool is_in_world = true;
  const auto set = [&](int64_t i, const Vec3d& metres, double age) {
    const Position position = model.scale.ToUnits(metres);
    is_in_world = is_in_world && InsideWorld(position);
    born.Set(model.core.position, i, position);
    born.Set(model.core.velocity, i, Cast<float>(birth.velocity));
    born.Set(model.core.object, i, emitter.object);
    if (emitter.colour) born.Set(*emitter.colour, i, birth.colour);
    if (emitter.uv) born.Set(*emitter.uv, i, birth.uv);
    born.Set(model.aging.value().age, i, static_cast<float>(age));
    born.Set(model.aging.value().lifetime, i, static_cast<float>(birth.lifetime));
  };
  const double time = Min(birth.time, step.to);
  const Structure* structure = model.objects[emitter.object].structure.get();
  const bool is_rigid = model.objects[emitter.object].is_rigid_body();
  if (structure == nullptr && !is_rigid) {
    // Its age is negative, so that it then moves for only the rest of the step.
    set(first, birth.position + birth.direction * (kBirthOffsetSpacings * model.scale.spacing),
        step.from - time);
    return is_in_world;
  }
  // A rigid body or a structure is rotated at random, and has moved in a straight line since its
  // birth.
  const int64_t id = world.sets.next_id + first;
  RandomStream random(emitter.seed, id);
  const Vec3d axis = model.is_planar ? Axis(2) : random.Direction();
  const Quaternion<float> rotation =
      RotationAbout<1>(Cast<float>(axis * (360 * random.Fraction())));
  const Vec3d centre = birth.position + birth.velocity * (step.to - time);
  if (is_rigid) {
    set(first, centre, step.to - time);
    model.rigid->Write(
        {.shape = model.rigid->objects[emitter.object].emitted_shape, .placement = {{}, rotation}},
        model.rotation.value(), first, born);
    return is_in_world;
  }
  world.sets.structures.Add(id, StructureInstance(emitter.object, *structure, rotation));
  Bounds bounds;
  for (const Vec3d& rest : structure->rest) bounds.Include(rest);
  Affine to_world = AxesOf(rotation);
  to_world.offset = centre;
  for (int32_t i = 0; i < structure->size(); ++i)
    set(first + i, to_world(structure->rest[i] - bounds.centre()), step.to - time);
  return is_in_world;
}

// Moves newborn particles out of solid meshes, and then through the rest of the step. A liquid's
// particles are ballistic here, because they have no neighbours yet.
void FinishFirstStep(World& world, const TimeStep& step, const ParticleSpan& span) {
  const Model& model = world.model;
  for (int32_t number = 0; number < std::ssize(model.colliders); ++number) {
    const Collider& collider = model.colliders[number];
    if (collider.shape().mesh() != nullptr && collider.shape().has_inside() &&
        !collider.container())
      EvictFromCollider(world, span, number);
  }
  world.effects.value().ballistic.Move(span, step);
}

absl::Status Emit(World& world, const TimeStep& step, const Emitter& emitter) {
  const Model& model = world.model;
  const double since = step.number == 0 ? -kFar : step.from;
  const Structure* structure = model.objects[emitter.object].structure.get();
  const int64_t each = structure == nullptr ? 1 : structure->size();
  const int64_t count =
      Min<int64_t>(emitter.BornBy(step.to) - emitter.BornBy(since), INT64_MAX / 4 / each) * each;
  if (count == 0) return absl::OkStatus();
  RETURN_IF_ERROR(world.ReserveFor(count, "emitter \"" + emitter.name + "\"",
                                   "lower its rate, or give it a shorter lifetime"));

  // Emptying it first clears the attributes that this emitter does not set.
  world.newborn.Resize(model.schema, 0);
  world.newborn.Resize(model.schema, count);
  int64_t row = 0;
  bool is_in_world = true;
  RETURN_IF_ERROR(emitter.Emit(since, step.to, step.from, [&](const Birth& birth) {
    is_in_world =
        WriteBirth(world, step, emitter, birth, std::exchange(row, row + each)) && is_in_world;
  }));
  if (!is_in_world) {
    return absl::OutOfRangeError(absl::StrFormat(
        "emitter \"%s\" is beyond the edge of the world, %.0f m from the origin at this spacing",
        emitter.name, model.scale.world_radius()));
  }
  absl::InlinedVector<int, 2> given;
  if (emitter.colour) given.push_back(emitter.colour->column);
  if (emitter.uv) given.push_back(emitter.uv->column);
  for (const ParticleSpan& span : StartAdding(world, step, world.newborn, given)) {
    if (structure == nullptr && !span.is_rigid) FinishFirstStep(world, step, span);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status InitializeSeeds(World& world, double time) {
  if (!world.effects) return absl::OkStatus();
  // No real step has this number, so the seeds' random numbers differ from those of every step.
  const TimeStep before_first = {time, time, -1};
  for (const ParticleSpan& span : world.sets.Spans())
    world.effects->rules.RunOnSeeds(span, before_first);
  return RemoveDead(world);
}

absl::Status EmitParticles(World& world, const TimeStep& step) {
  if (!world.effects) return absl::OkStatus();
  for (const Emitter& emitter : world.model.effects.value().emitters)
    RETURN_IF_ERROR(Emit(world, step, emitter));
  return absl::OkStatus();
}

absl::Status EmitWhitewater(World& world, const TimeStep& step) {
  if (!world.whitewater) return absl::OkStatus();
  if (world.flip) world.flip->MeasureWallFractions();
  const std::vector<WhitewaterSource>& sources = world.model.effects.value().whitewater;
  for (size_t number = 0; number < sources.size(); ++number) {
    ASSIGN_OR_RETURN(const int64_t count, world.whitewater->FindEmitters(number, step));
    if (count == 0) continue;
    RETURN_IF_ERROR(world.ReserveFor(count, sources[number].name,
                                     "lower its rates, or give it a shorter lifetime"));
    RETURN_IF_ERROR(
        AddParticles(world, step, world.whitewater->MakeParticles(number, step, count), {}));
  }
  return absl::OkStatus();
}

absl::Status AddParticles(World& world, const TimeStep& step, HostParticles& born,
                          std::span<const int> given) {
  StartAdding(world, step, born, given);
  return RemoveDead(world);
}

void EvictFromCollider(World& world, const ParticleSpan& span, int32_t collider) {
  const Model& model = world.model;
  ParticleSet& p = span.particles;
  span.Launch("colliders.evict",
              Evict{world.colliders[span.device_number].view(), collider, model.scale,
                    p[model.core.position],
                    model.effects ? p[model.effects->attributes.free_distance] : Out<float>{}});
}

}  // namespace spindrift
