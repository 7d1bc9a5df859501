// Measures the quantities that limit the size of a step.
#pragma once

#include "gpu/model/tuning/sph.h"
#include "gpu/neighbors/neighbor_view.h"
#include "gpu/sph/property_view.h"

namespace spindrift {

// Tallies the square of the greatest speed, and the sum of scale · pressure / density.
//
// Drops and films are swept against the colliders, and have no liquid behind them to pile up. So
// they count with their speed relative to their neighbours, but with no less than
// `min_speed_fraction` of their own speed.
struct TallyStepLimits {
  NeighborView neighbors;
  VectorIn velocity;
  LiquidView liquids;
  In<float> pressure;
  In<float> compression, wall_fraction;
  float scale;
  // At 1, every particle counts with its own speed.
  float min_speed_fraction;

  template <int W>
  SD_INLINE Tally operator()(Lanes<W> at) const {
    using Float = Wide<float, W>;
    const Vec3<Float> own = at.Load(velocity);
    Float squared = Dot(own, own);
    if (min_speed_fraction < 1) {
      const Float density = 1.0F + at.Load(compression) - at.Load(wall_fraction);
      Float relative_squared = {};
      if (AnyBelow(density, kThinLiquidDensity)) {
        neighbors.ForEach(at, [&](const Neighbor<W>& other) SD_LAMBDA {
          const Vec3<Float> relative = Splat<W>(velocity[other.slot]) - own;
          relative_squared = other.falloff > 0.0F ? Max(Dot(relative, relative), relative_squared)
                                                  : relative_squared;
        });
      }
      squared = density < kThinLiquidDensity
                    ? Clamp(relative_squared, squared * (min_speed_fraction * min_speed_fraction),
                            squared)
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
