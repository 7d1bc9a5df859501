// The kernels of wcsph and pbf, which compute pressure from the density at the particles' displaced
// positions. See compressible.h.
#pragma once

#include "gpu/model/tuning/sph.h"
#include "gpu/neighbors/neighbor_view.h"
#include "gpu/sph/property_view.h"
#include "gpu/sph/wall_kernels.h"

namespace spindrift {

// The step's neighbour lists, evaluated at the displaced positions. A pair that was out of range
// when the lists were built stays out of range, or the result would depend on which lanes share a
// list.
struct MovedNeighbors {
  NeighborView lists;
  // Each particle's displacement since the lists were built, in cells.
  VectorIn shift;

  template <int W, class Visit>
  SD_INLINE void ForEach(Lanes<W> at, const Visit& visit) const {
    using Float = Wide<float, W>;
    const Vec3<Float> own = at.Load(shift);
    lists.ForEach(at, [&](const Neighbor<W>& other) SD_LAMBDA {
      const Vec3<Float> offset = other.offset + (Splat<W>(shift[other.slot]) - own);
      const Float falloff = Max(SignedFalloff<W>(offset), Float{});
      visit(other.slot, offset, other.falloff > 0.0F ? falloff : Float{});
    });
  }
};

// Sets the velocity, the external acceleration and the displacement for the first pass.
struct BeginPasses {
  VectorIn start_velocity;
  // Whether the step's external forces are spread over its passes. Otherwise they have already
  // acted.
  bool spreads_forces;
  float seconds;
  // Converts a velocity to the first pass's displacement, in cells.
  float shift_scale;
  VectorOut velocity, acceleration, shift;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    const auto own = at.Load(spreads_forces ? start_velocity : velocity);
    at.Store(acceleration, (at.Load(velocity) - own) * Splat<W>(1 / seconds));
    at.Store(velocity, own);
    at.Store(shift, own * Splat<W>(shift_scale));
  }
};

// Computes each particle's pressure from its density at the displaced position.
struct MeasurePressure {
  MovedNeighbors neighbors;
  LiquidView liquids;
  In<float> wall_fraction;
  // A particle whose density responds to its own pressure by more than `max_response`, as in a
  // clump or a corner, is made softer so that it stays stable.
  In<float> compliance;
  float max_response;
  float inverse_lattice_sum;
  // The pressure is `gain` times the compression, plus `momentum` times the last pass's pressure.
  float gain, momentum;
  // The sum of the step's pressures, which may not fall below zero. A pass without momentum resets
  // it.
  Out<float> total;
  Out<float> pressure;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    using Float = Wide<float, W>;
    Float weights = {};
    neighbors.ForEach(at, [&](int32_t, const Vec3<Float>&, Float falloff)
                              SD_LAMBDA { weights = Fma(Slope(falloff), falloff, weights); });
    const Float compression =
        Fma(weights, Splat<W>(inverse_lattice_sum), at.Load(wall_fraction) - 1.0F);
    const Float softening =
        Min(at.Load(compliance) * liquids.Load(at, &Liquid::inverse_density) * max_response,
            Splat<W>(1));
    const Float before = momentum == 0 ? Float{} : at.Load(total);
    const Float carried = momentum == 0 ? Float{} : at.Load(pressure) * momentum;
    const Float own = Max(
        Fma(Min(compression, Splat<W>(kMaxPassCompression)), softening * gain, carried), -before);
    at.Store(pressure, own);
    at.Store(total, before + own);
  }
};

// Accelerates each particle by the pressure gradient and the external forces, and displaces it.
struct ApplyPressureForce {
  MovedNeighbors neighbors;
  LiquidView liquids;
  VectorIn wall_gradient, acceleration;
  In<float> pressure;
  float gradient_scale;
  // The forces act for `kick` seconds. The displacement gains `drift` times the new velocity, and
  // `lookahead` times the change in velocity.
  float kick, drift, lookahead;
  VectorOut velocity, new_shift;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    using Float = Wide<float, W>;
    using Vector = Vec3<Float>;
    const Float own = at.Load(pressure);
    Vector sum = {};
    neighbors.ForEach(at, [&](int32_t slot, const Vector& offset, Float falloff) SD_LAMBDA {
      sum = Fma(offset, Slope(falloff) * (own + pressure[slot]), sum);
    });
    const Vector gradient =
        Fma(CanonicalZero(sum), Splat<W>(gradient_scale), at.Load(wall_gradient) * own);
    const Vector change =
        Fma(gradient, -liquids.Load(at, &Liquid::inverse_density), at.Load(acceleration)) *
        Splat<W>(kick);
    const Vector new_velocity = at.Load(velocity) + change;
    at.Store(velocity, new_velocity);
    at.Store(new_shift, Fma(new_velocity, Splat<W>(drift),
                            Fma(change, Splat<W>(lookahead), at.Load(neighbors.shift))));
  }
};

// Converts the total displacement to the mean velocity over the step, without the lookahead.
struct EndPasses {
  VectorIn shift, velocity;
  float per_shift, lookahead;
  VectorOut mean_velocity;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    at.Store(mean_velocity,
             Fma(at.Load(shift), Splat<W>(per_shift), at.Load(velocity) * Splat<W>(-lookahead)));
  }
};

}  // namespace spindrift
