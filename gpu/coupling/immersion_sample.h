// How an immersed point samples the liquid's particles. See immersion.h.
#pragma once

#include "gpu/collider/sweep.h"
#include "gpu/coupling/immersion_shapes.h"
#include "gpu/model/tuning/immersion.h"
#include "gpu/neighbors/cell_index.h"

namespace spindrift {

// Every sum over particles or over points is in fixed point, with this many units to 1.
inline constexpr double kImmersionUnits = 0x1p30;

// What the kernels need of one object.
struct ImmersionMaterial {
  enum class Kind : int32_t { kOther, kLiquid, kStrands, kGrains };

  Kind kind = Kind::kOther;
  // See Material.
  uint32_t bits = 0, ignores = 0;
  // A liquid's density over ImmersionSettings::max_density, and its viscosity in Pa·s.
  float relative_density = 0, viscosity = 0;
  // A grain's mass, in kg, and a strand's thickness, in metres.
  float mass = 0, thickness = 0;
  ImmersedShape shape;

  SD_INLINE bool is_point() const { return kind > Kind::kLiquid; }
};

struct ImmersionSettings {
  LengthScale scale;
  double seconds;
  // It is zero without gravity.
  Vec3d up;
  double gravity;
  // That of the densest liquid, in kg/m³.
  double max_density;
  // Among evenly spread particles: the sum of the weights, and their mean weighted by themselves.
  double full_weight, own_crowding;
  // Whether viscosity spreads a reaction beyond its sample within a step, as flip's implicit solve
  // does.
  bool has_implicit_viscosity;
};

// The liquid particles that one partition offers to the points.
struct ImmersionLiquid {
  CellIndex cells;
  // The slots that count, which are either the owned ones or all.
  int32_t first, end;
  PositionView position;
  In<int32_t> object;
  In<ImmersionMaterial> materials;

  // Calls visit(slot, weight, offset in cells) on the particles within a cell of the point, except
  // for those whose groups ignore `bits`.
  template <class Visit>
  SD_INLINE void ForEachNear(const Position& point, uint32_t bits, const Visit& visit) const {
    if (!InsideWorld(point)) return;
    cells.ForEachNear(point, [&](int32_t from, int32_t to) SD_LAMBDA {
      for (int32_t j = Max(from, first); j < Min(to, end); ++j) {
        const Vec3f offset = OffsetTo(j, point);
        const float falloff = 1 - Dot(offset, offset);
        if (falloff <= 0) continue;
        const ImmersionMaterial& material = materials[object[j]];
        if (material.kind == ImmersionMaterial::Kind::kLiquid && (material.ignores & bits) == 0)
          visit(j, static_cast<double>(falloff * falloff), offset);
      }
    });
  }

  // The vector from a point to a particle near it, in cells.
  SD_INLINE Vec3f OffsetTo(int32_t j, const Position& point) const {
    const Vec3<int32_t> units = {
        static_cast<int32_t>(position.x.low[j] - static_cast<uint32_t>(point.x)),
        static_cast<int32_t>(position.y.low[j] - static_cast<uint32_t>(point.y)),
        static_cast<int32_t>(position.z.low[j] - static_cast<uint32_t>(point.z))};
    return Cast<float>(units) * (1 / kCellUnits);
  }
};

// The weighted sums over the liquid round a point. Those from kCrowding on are also weighted by the
// relative density, whose own sum is kDensity.
struct SampleSums {
  enum Word {
    kWeight,
    kViscosity,
    kOffset,
    kDensity = kOffset + 3,
    kCrowding,
    kVelocity,
    kVelocityChange = kVelocity + 3,
    kWords = kVelocityChange + 3
  };

  int64_t words[kWords] = {};

  SD_INLINE void Add(int word, double value) { words[word] += RoundToInt(value * kImmersionUnits); }
  SD_INLINE void Add(int word, const Vec3d& value) {
    Add(word, value.x);
    Add(word + 1, value.y);
    Add(word + 2, value.z);
  }
  SD_INLINE double Get(int word) const {
    return static_cast<double>(words[word]) / kImmersionUnits;
  }
  SD_INLINE Vec3d GetVector(int word) const { return {Get(word), Get(word + 1), Get(word + 2)}; }
};

struct LiquidSampler {
  ImmersionLiquid liquid;
  // The velocity at which the liquid flows, and the stored ones that give its acceleration.
  VectorIn flow, velocity, start_velocity;
  In<float> crowding;

  SD_INLINE SampleSums At(const Position& point, uint32_t bits) const {
    SampleSums sums;
    liquid.ForEachNear(point, bits, [&](int32_t j, double weight, const Vec3f& offset) SD_LAMBDA {
      const ImmersionMaterial& material = liquid.materials[liquid.object[j]];
      const double mass = weight * material.relative_density;
      sums.Add(SampleSums::kWeight, weight);
      sums.Add(SampleSums::kViscosity, weight * material.viscosity);
      sums.Add(SampleSums::kOffset, Cast<double>(offset) * weight);
      sums.Add(SampleSums::kDensity, mass);
      sums.Add(SampleSums::kCrowding, mass * crowding[j]);
      sums.Add(SampleSums::kVelocity, Cast<double>(flow[j]) * mass);
      sums.Add(SampleSums::kVelocityChange, Cast<double>(velocity[j] - start_velocity[j]) * mass);
    });
    return sums;
  }
};

// The liquid round a point. The other members are valid only if `fill` is above zero.
struct LiquidSample {
  // How far the point is submerged, from 0 to 1, and the rate at which that grows with depth, in
  // 1/m.
  double fill = 0, fill_slope = 0;
  double density = 0, viscosity = 0;
  // The mean velocity after the pressure solve, and its change since the start of the step.
  Vec3d velocity = {}, velocity_change = {};
  // The sum of the weighted masses, in kg.
  double weighted_mass = 0;
  // The mass that resists this point's reaction. Each particle's mass is split among the points
  // that sample it, so that any number of them are stable together.
  double mass = 0;
  // How full of other points the neighbourhood is, from 0 to 1.
  double packing = 0;
};

// Whether a collider lies between a point and the centroid of its sample.
SD_OUTLINE bool IsWalledOff(const ColliderView& colliders, const Vec3d& point,
                            const Vec3d& centroid, double spacing) {
  Sweep sweep(point, centroid, {}, kWallProbeRadius * spacing, {});
  sweep.Resolve(colliders);
  return Length(sweep.end() - centroid) > kWallProbeShortfall * spacing;
}

// A wall thins a sample as air does. But air lies above the liquid, so a point whose sample is not
// below it is submerged, however thin the sample is.
SD_OUTLINE LiquidSample SampleOf(const SampleSums& sums, const Vec3d& point,
                                 const ColliderView& colliders, const ImmersionSettings& settings) {
  const auto ramp = [](double value, double from, double to)
                        SD_LAMBDA { return Clamp((value - from) / (to - from), 0.0, 1.0); };
  const double weight = sums.Get(SampleSums::kWeight);
  const double share = weight / settings.full_weight;
  const double density = sums.Get(SampleSums::kDensity);
  if (share <= kStrayShare || density <= 0) return {};
  const double spacing = settings.scale.spacing;
  const Vec3d centroid = sums.GetVector(SampleSums::kOffset) / weight;
  const Vec3d velocity = sums.GetVector(SampleSums::kVelocity) / density;
  double level = ramp(share, kDryShare, kSubmergedShare);
  if (settings.gravity > 0) {
    level = Max(level,
                ramp(share, kStrayShare, kCornerShare) *
                    ramp(-Dot(centroid, settings.up), kDryCentroidDepth, kSubmergedCentroidDepth));
  }
  if (level == 0 ||
      (share < kOneSidedShare &&
       IsWalledOff(colliders, point,
                   point + centroid * settings.scale.cell() + velocity * settings.seconds,
                   spacing)))
    return {};
  const double crowding = sums.Get(SampleSums::kCrowding) / density;
  const double weighted_mass = density * settings.max_density * spacing * spacing * spacing;
  return {level * level * (3 - 2 * level),
          6 * level * (1 - level) / (kFillRampCells * settings.scale.cell()),
          density / weight * settings.max_density,
          sums.Get(SampleSums::kViscosity) / weight,
          velocity,
          sums.GetVector(SampleSums::kVelocityChange) / density,
          weighted_mass,
          weighted_mass / Max(crowding, 1 / kImmersionUnits),
          ramp(crowding, settings.own_crowding, settings.full_weight)};
}

}  // namespace spindrift
