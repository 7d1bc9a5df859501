// What limits a step.
#pragma once

#include "gpu/model/liquid.h"
#include "gpu/neighbors/neighbor_view.h"

namespace spindrift {

// Tallies the square of the greatest speed, and the sum of scale · pressure / density.
//
// Drops and films are swept against the colliders, and have no liquid behind them to pile up. So
// theirs is the speed at which they pass their neighbours, but no less than a share of their own.
struct TallyPace {
  // Without walls, a sheet one particle thick has a relative density of 0.79, and a surface 0.9.
  static constexpr float kThinDensity = 0.85F;

  NeighborView neighbors;
  VectorIn velocity;
  LiquidView liquids;
  In<float> pressure;
  In<float> compression, wall_share;
  float scale;
  // At 1, every particle has its own speed.
  float least_share;

  template <int W>
  SD_INLINE Tally operator()(Lanes<W> at) const {
    using Float = Wide<float, W>;
    const Vec3<Float> own = at.Load(velocity);
    Float squared = Dot(own, own);
    if (least_share < 1) {
      const Float density = 1.0F + at.Load(compression) - at.Load(wall_share);
      Float passing = {};
      if (AnyBelow(density, kThinDensity)) {
        neighbors.ForEach(at, [&](const Neighbor<W>& other) SD_LAMBDA {
          const Vec3<Float> relative = Splat<W>(velocity[other.slot]) - own;
          passing = other.falloff > 0.0F ? Max(Dot(relative, relative), passing) : passing;
        });
      }
      squared = density < kThinDensity
                    ? Clamp(passing, squared * (least_share * least_share), squared)
                    : squared;
    }
    Tally tally;
    SD_UNROLL
    for (int lane = 0; lane < W; ++lane) {
      const int32_t i = at.first + Min(lane, at.count - 1);
      tally.peak = Max(tally.peak, Peak{LaneOf<W>(squared, lane), liquids.object[i]}.Packed());
    }
    const Float scaled = at.Load(pressure) * liquids.Load(at, &Liquid::inverse_density) * scale;
    tally.sum = at.Sum(Convert<int32_t, W>(Clamp(scaled, Float{}, Splat<W>(0x1p30F))));
    return tally;
  }
};

}  // namespace spindrift
