// Spray, foam and bubbles, after Ihmsen, Akinci, Akinci and Teschner 2012.
//
// The paper finds crests from the neighbours' normals, which takes a pass of its own. Here a crest
// is where the neighbours' centroid lies deeper than it does under a flat surface.
#pragma once

#include "gpu/device/append_view.h"
#include "gpu/math/functions.h"
#include "gpu/math/random.h"
#include "gpu/model/effects/whitewater_source.h"
#include "gpu/model/tuning/effects.h"
#include "gpu/neighbors/cell_index.h"
#include "gpu/neighbors/neighbor_view.h"
#include "gpu/sph/smoothing.h"

namespace spindrift {

// A liquid particle that emits whitewater in this step.
struct Parent {
  int64_t id;
  Position position;
  Vec3f velocity;
  int32_t births;
};

// Lists the liquid particles that emit, from their potentials for trapped air and for crests.
struct FindWhitewaterParents {
  NeighborView neighbors;
  PositionView position;
  VectorIn velocity;
  Int64View id;
  In<int32_t> object;
  In<float> wall_fraction;
  // Indexed by object. It is 1 for the liquids that emit this whitewater.
  In<int32_t> is_source;
  Aeration aeration;
  float seconds;
  uint32_t step_seed;
  AppendView<Parent> parents;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    using F = Functions<W>;
    using Float = Wide<float, W>;
    const auto ramp = [](Float value, float from, float to) SD_LAMBDA {
      return Clamp((value - from) * (1 / (to - from)), F::Of(0), F::Of(1));
    };
    const Vec3<Float> own = at.Load(velocity);
    const Float speed = F::Length(own);
    if (!AnyBelow(-speed, -aeration.min_speed)) return;
    Float weights = {};
    Float collision = {};
    Vec3<Float> inwards = {};
    neighbors.ForEach(at, [&](const Neighbor<W>& other) SD_LAMBDA {
      const Float weight = other.falloff * other.falloff;
      const Vec3<Float> relative = Splat<W>(velocity[other.slot]) - own;
      // The term below is twice the relative speed for two particles that meet head on, and zero
      // for two that move straight apart.
      const Float separation_speed =
          Dot(relative, other.offset) /
          SqrtF(Max(other.distance_squared(), F::Of(1 / (kCellUnits * kCellUnits))));
      collision = Fma(F::Length(relative) - separation_speed, weight, collision);
      inwards = Fma(other.offset, weight, inwards);
      weights += weight;
    });
    const Float trapped =
        ramp(collision / (weights * aeration.min_speed), kMinTrappedAir, kMaxTrappedAir);
    // `depth` is the distance to the neighbours' centroid, in spacings.
    const Float centroid_distance = F::Length(inwards);
    const Float depth = centroid_distance / weights * static_cast<float>(kCellSpacings);
    Float crest = -Dot(own, inwards) > kCrestOutwardCosine * speed * centroid_distance
                      ? ramp(depth, kMinCrestDepth, kMaxCrestDepth)
                      : F::Of(0);
    crest = at.Load(wall_fraction) > kMaxCrestWallFraction ? F::Of(0) : crest;
    const Float expected =
        ramp(speed, aeration.min_speed, kFullRateSpeedRatio * aeration.min_speed) * seconds *
        (trapped * aeration.trapped_air + crest * aeration.crests);
    const Float births = expected + ToFraction<W>(HashCombine(
                                        HashCombine(at.Load(id.low), step_seed), at.Load(id.high)));
    for (int lane = 0; AnyBelow(-births, -1) && lane < at.count; ++lane) {
      const int32_t i = at.first + lane;
      const float count = LaneOf<W>(births, lane);
      if (!(count > 1) || is_source[object[i]] == 0) continue;
      parents.Add(
          {id[i], position[i], velocity[i], static_cast<int32_t>(Min(count, kMaxBirthsPerParent))});
    }
  }
};

// Classifies whitewater and advects it. Each particle must be on the partition that owns its cell.
// Plain particles are in no order, so the kernel takes them one at a time, and fills its lanes with
// the liquid's particles. Its sums are integers, so that their order does not matter.
struct AdvectWhitewaterParticles {
  CellIndex cells;
  int32_t liquid_count;
  PositionView liquid_position;
  VectorIn liquid_velocity;
  PositionView position;
  VectorOut velocity;
  In<int32_t> object;
  Out<int32_t> kind;
  int32_t own_object;
  // A bubble's terminal velocity relative to the liquid, and the fraction of the way to that
  // velocity which it goes in this step.
  Vec3f rise;
  float drag_fraction;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    for (int32_t i = at.first; i < at.first + at.count; ++i) {
      if (object[i] != own_object) continue;
      const Sample sample = SampleAt<W>(i);
      const float relative_density = sample.weights * static_cast<float>(1 / kLatticeSum);
      const int32_t new_kind = relative_density < kMinFoamDensity     ? kSpray
                               : relative_density < kMinBubbleDensity ? kFoam
                                                                      : kBubble;
      kind.Set(i, new_kind);
      if (new_kind == kSpray) continue;
      const Vec3f relative_velocity = sample.flow / sample.weights;
      velocity.Set(i,
                   velocity[i] + (new_kind == kFoam ? relative_velocity
                                                    : (relative_velocity + rise) * drag_fraction));
    }
  }

 private:
  // The sum of the liquid's kernel weights, and the weighted sum of its velocities relative to the
  // particle.
  struct Sample {
    float weights;
    Vec3f flow;
  };

  template <int W>
  SD_INLINE Sample SampleAt(int32_t i) const {
    using Float = Wide<float, W>;
    using Word = Wide<uint32_t, W>;
    // The sums are fixed point. Each term is clamped so that it fits in a word.
    constexpr float kQuanta = 0x1p16F;
    constexpr float kMaxTerm = 1e3F;
    const auto quantised = [&](Float value) SD_LAMBDA {
      return Convert<uint32_t, W>(
          Convert<int32_t, W>(Clamp(value, Splat<W>(-kMaxTerm), Splat<W>(kMaxTerm)) * kQuanta));
    };
    const Vec3<Float> own = Splat<W>(velocity[i]);
    Word weights = {};
    Vec3<Word> flow = {};
    cells.ForEachNear(position[i], [&](int32_t first, int32_t end) SD_LAMBDA {
      for (; first < end; first += W) {
        const Lanes<W> others{0, first, Min(W, liquid_count - first)};
        const Vec3<Float> offset = LowWords<W>(others, liquid_position).OffsetTo(position, i);
        const Float falloff = Max(SignedFalloff<W>(offset * Splat<W>(1 / kCellUnits)), Float{});
        const Float weight =
            LaneNumbers<W>() < end - first ? Power<kSmoothingPower>(falloff) : Float{};
        const Vec3<Float> relative = (others.Load(liquid_velocity) - own) * weight;
        weights += quantised(weight);
        flow += {quantised(relative.x), quantised(relative.y), quantised(relative.z)};
      }
    });
    const auto total = [](Word lanes) SD_LAMBDA {
      uint32_t sum = 0;
      for (int lane = 0; lane < W; ++lane) sum += LaneOf<W>(lanes, lane);
      return static_cast<float>(static_cast<int32_t>(sum)) / kQuanta;
    };
    return {total(weights), {total(flow.x), total(flow.y), total(flow.z)}};
  }
};

}  // namespace spindrift
