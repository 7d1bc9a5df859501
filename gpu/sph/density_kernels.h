// The SPH density sum, with the per-particle factors that the pressure solves need.
#pragma once

#include "gpu/model/tuning/sph.h"
#include "gpu/neighbors/neighbor_view.h"
#include "gpu/sph/lattice.h"
#include "gpu/sph/property_view.h"
#include "gpu/sph/wall_kernels.h"

namespace spindrift {

// Density comes from the number of neighbours, not their mass, so that it has no jump where two
// liquids meet (Solenthaler and Pajarola 2008). The tally's `sum` adds the positive compressions,
// and its `second_sum` counts the particles at a free surface.
struct SumDensity {
  NeighborView neighbors;
  LiquidView liquids;
  WallView walls;
  Smoothing smoothing;
  float gradient_scale;
  // The lower limit on the rest density divided by the compliance.
  float min_response;
  Out<float> density;
  Out<float> compression;
  Out<float> compliance;
  // May be null. It receives the weight, from 0 to 1, with which the walls count.
  Out<float> wall_weight;
  // The gradient of the relative density, walls included. It may alias `walls.gradient`.
  VectorOut density_gradient;
  LatticeGauge lattice;

  template <int W>
  SD_INLINE Tally operator()(Lanes<W> at) const {
    using Float = typename Lanes<W>::Float;
    Float weights = {};
    Float squares = {};
    Vec3<Float> slopes = {};
    Symmetric<Float> virial = {};
    neighbors.ForEach(at, [&](const Neighbor<W>& other) SD_LAMBDA {
      const Float slope = Slope(other.falloff);
      weights = Fma(slope, other.falloff, weights);
      slopes = Fma(other.offset, slope, slopes);
      squares = Fma(slope * other.distance_squared(), slope * liquids[other.slot].inverse_density,
                    squares);
      if (!lattice.view.is_relieved()) return;
      const Vec3<Float>& r = other.offset;
      const Vec3<Float> pull = r * slope;
      const auto& [diagonal, off] = virial;
      virial = {{Fma(pull.x, r.x, diagonal.x), Fma(pull.y, r.y, diagonal.y),
                 Fma(pull.z, r.z, diagonal.z)},
                {Fma(pull.y, r.z, off.x), Fma(pull.z, r.x, off.y), Fma(pull.x, r.y, off.z)}};
    });
    const Float liquid = weights * static_cast<float>(1 / smoothing.lattice_sum);
    // A wall mirrors a layer of liquid. A lone drop is not a layer, so the walls fade out for it,
    // and it meets them as a contact instead.
    const Float weight = Clamp((liquid - smoothing.drop_density) *
                                   (1 / (smoothing.corner_density - smoothing.drop_density)),
                               Float{}, Splat<W>(1.0F));
    const Vec3<Float> wall_gradient = at.Load(walls.gradient) * weight;
    at.Store(walls.gradient, wall_gradient);
    if (walls.move()) at.Store(walls.flux, at.Load(walls.flux) * weight);

    const Float relative = Fma(at.Load(walls.fraction), weight, liquid);
    if (wall_weight.data != nullptr) at.Store(wall_weight, weight);
    const Float rest_density = liquids.Load(at, &Liquid::density);
    const Vec3<Float> gradient =
        Fma(CanonicalZero(slopes), Splat<W>(gradient_scale), wall_gradient);
    const Float response = Fma(squares * rest_density, Splat<W>(gradient_scale * gradient_scale),
                               Dot(gradient, gradient));
    if (lattice.view.is_relieved()) {
      const float cell = lattice.spacing * static_cast<float>(kCellSpacings);
      lattice.Measure(at,
                      Symmetric<Float>{CanonicalZero(virial.diagonal), CanonicalZero(virial.off)} *
                          Splat<W>(gradient_scale * cell),
                      CanonicalZero(slopes) * Splat<W>(gradient_scale), rest_density);
    }
    at.Store(density_gradient, gradient);
    at.Store(density, relative * rest_density);
    at.Store(compression, relative - 1.0F);
    at.Store(compliance, rest_density / Max(response, Splat<W>(min_response)));
    return {.sum = at.SumFractions(relative - 1.0F),
            .second_sum = at.SumFractions(
                (relative < kFreeSurfaceDensity ? rest_density : Float{}) > 0.0F ? Splat<W>(1.0F)
                                                                                 : Float{})};
  }
};

// Tallies the greatest compression, and the object that has it, as a Peak.
struct FindMostCompressed {
  In<float> compression;
  In<int32_t> object;

  SD_INLINE Tally operator()(int32_t i) const {
    return {0, Peak{Max(compression[i], 0.0F), object[i]}.Packed()};
  }
};

}  // namespace spindrift
