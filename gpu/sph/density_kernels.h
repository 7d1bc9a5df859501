#pragma once

#include "gpu/model/liquid.h"
#include "gpu/neighbors/neighbor_view.h"
#include "gpu/sph/wall_kernels.h"

namespace spindrift {

// Density comes from the number of neighbours, not their mass, so that it has no jump where two
// liquids meet (Solenthaler and Pajarola 2008). Tallies the compressions above zero, and second,
// the particles at a free surface.
struct SumDensity {
  // A flat surface lacks 10% of the rest density.
  static constexpr float kSurfaceDensity = 0.95F;

  NeighborView neighbors;
  LiquidView liquids;
  WallView walls;
  Smoothing smoothing;
  float gradient_scale;
  // The least value of 1 / compliance, times the density.
  float min_response;
  Out<float> density;
  Out<float> compression;
  Out<float> compliance;
  // Null, or the share of the walls that counts.
  Out<float> layering;
  // The gradient of the relative density, walls and all. It may replace the walls' own.
  VectorOut whole_gradient;

  template <int W>
  SD_INLINE Tally operator()(Lanes<W> at) const {
    using Float = typename Lanes<W>::Float;
    Float weights = {};
    Float squares = {};
    Vec3<Float> slopes = {};
    neighbors.ForEach(at, [&](const Neighbor<W>& other) SD_LAMBDA {
      const Float slope = Slope(other.falloff);
      weights = Fma(slope, other.falloff, weights);
      slopes = Fma(other.offset, slope, slopes);
      squares = Fma(slope * other.distance_squared(), slope * liquids[other.slot].inverse_density,
                    squares);
    });
    const Float liquid = weights * static_cast<float>(1 / smoothing.lattice_sum);
    // A wall mirrors a layer of liquid. A lone drop is no layer, and meets the wall as a contact.
    const Float layered = Clamp((liquid - smoothing.drop_density) *
                                    (1 / (smoothing.corner_density - smoothing.drop_density)),
                                Float{}, Splat<W>(1.0F));
    const Vec3<Float> wall_gradient = at.Load(walls.gradient) * layered;
    at.Store(walls.gradient, wall_gradient);
    if (walls.move()) at.Store(walls.flux, at.Load(walls.flux) * layered);

    const Float relative = Fma(at.Load(walls.share), layered, liquid);
    if (layering.data != nullptr) at.Store(layering, layered);
    const Float rest_density = liquids.Load(at, &Liquid::density);
    const Vec3<Float> gradient = Fma(Settled(slopes), Splat<W>(gradient_scale), wall_gradient);
    const Float response = Fma(squares * rest_density, Splat<W>(gradient_scale * gradient_scale),
                               Dot(gradient, gradient));
    at.Store(whole_gradient, gradient);
    at.Store(density, relative * rest_density);
    at.Store(compression, relative - 1.0F);
    at.Store(compliance, rest_density / Max(response, Splat<W>(min_response)));
    return {.sum = at.SumFractions(relative - 1.0F),
            .second_sum = at.SumFractions(
                (relative < kSurfaceDensity ? rest_density : Float{}) > 0.0F ? Splat<W>(1.0F)
                                                                             : Float{})};
  }
};

struct FindMostCompressed {
  In<float> compression;
  In<int32_t> object;

  SD_INLINE Tally operator()(int32_t i) const {
    return {0, Peak{Max(compression[i], 0.0F), object[i]}.Packed()};
  }
};

}  // namespace spindrift
