#include "gpu/coupling/whitewater.h"

namespace spindrift {
namespace {

uint32_t SeedOf(const WhitewaterSource& source, const TimeStep& step) {
  return HashCombine(source.seed, static_cast<uint32_t>(step.number));
}

}  // namespace

Whitewater::Whitewater(const Model& model, PartitionedSet& liquid, PlainSet& plain,
                       std::span<Device* const> devices)
    : model_(model), sources_(model.effects.value().whitewater), liquid_(liquid), plain_(plain) {
  for (Device* device : devices) {
    OnDevice& own = on_devices_.emplace_back(*device);
    for (const WhitewaterSource& source : sources_)
      own.is_source.emplace_back(*device, source.is_source);
  }
}

absl::Status Whitewater::Advect(const TimeStep& step) {
  RETURN_IF_ERROR(plain_.MigrateToLiquidCells(liquid_));
  for (const WhitewaterSource& source : sources_) AdvectSource(source, step.seconds());
  return absl::OkStatus();
}

absl::StatusOr<int64_t> Whitewater::FindEmitters(size_t number, const TimeStep& step) {
  const WhitewaterSource& source = sources_[number];
  const CoreAttributes& core = model_.core;
  parents_.clear();
  for (Partition& part : liquid_) {
    ParticleSet& p = part.particles;
    OnDevice& device = on_devices_[part.device_number];
    part.device.Launch("whitewater.find_parents", part.neighbors.groups(),
                       FindWhitewaterParents{
                           part.neighbors.view(), p[core.position], p[core.velocity], p[core.id],
                           p[core.object], p[model_.fluid.wall_fraction], device.is_source[number],
                           source.aeration, static_cast<float>(step.seconds()),
                           SeedOf(source, step), device.parents.ViewFor(p.owned())});
  }
  for (OnDevice& device : on_devices_) RETURN_IF_ERROR(device.parents.Drain(parents_));
  RETURN_IF_ERROR(liquid_.transport().AllGather(parents_));
  std::ranges::sort(parents_, {}, &Parent::id);
  int64_t count = 0;
  for (const Parent& parent : parents_) count += parent.births;
  return count;
}

HostParticles& Whitewater::MakeParticles(size_t number, const TimeStep& step, int64_t count) {
  const WhitewaterSource& source = sources_[number];
  const CoreAttributes& core = model_.core;
  born_.Resize(model_.schema, count);
  int64_t i = 0;
  for (const Parent& parent : parents_) {
    RandomStream random(SeedOf(source, step), parent.id);
    const Vec3d velocity = Cast<double>(parent.velocity);
    for (int32_t birth = 0; birth < parent.births; ++birth, ++i) {
      // The particle is no farther from its parent than the parent is from any wall, so it starts
      // on the same side of them.
      const Vec3d scatter = random.Direction() * Sqrt(random.Fraction());
      const Vec3d offset =
          scatter * (kWhitewaterScatterFraction * kSweepRadiusSpacings * model_.scale.spacing);
      born_.Set(core.position, i, parent.position + model_.scale.ToUnits(offset));
      born_.Set(core.velocity, i,
                Cast<float>(velocity + scatter * (kWhitewaterVelocityScatter * Length(velocity))));
      born_.Set(core.object, i, source.object);
      born_.Set(model_.aging.value().lifetime, i,
                static_cast<float>(source.lifetime + source.lifetime_variance * random.Signed()));
    }
  }
  return born_;
}

void Whitewater::AdvectSource(const WhitewaterSource& source, double seconds) {
  const CoreAttributes& core = model_.core;
  auto plain = plain_.begin();
  for (Partition& part : liquid_) {
    ParticleSet& liquid = part.particles;
    ParticleSet& p = (plain++)->particles;
    part.device.Launch(
        "whitewater.carry", p.owned(),
        AdvectWhitewaterParticles{
            part.neighbors.cells(), liquid.all().end, liquid[core.position], liquid[core.velocity],
            p[core.position], p[core.velocity], p[core.object],
            p[model_.effects->attributes.whitewater.value()], source.object,
            Cast<float>(DirectionOr(model_.gravity, {}) * -source.rise),
            static_cast<float>(source.drag * seconds / (1 + source.drag * seconds))});
  }
}

}  // namespace spindrift
