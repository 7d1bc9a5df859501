// Pressure from the density that particles have once they have moved; see compressible.h.
#pragma once

#include "gpu/model/liquid.h"
#include "gpu/neighbors/neighbor_view.h"
#include "gpu/sph/wall_kernels.h"

namespace spindrift {

// The step's neighbours, seen from where they have got to. A pair that was out of range when the
// lists were made stays so, or the result would depend on which lanes share a list.
struct MovedNeighbors {
  NeighborView lists;
  // In cells.
  VectorIn shift;

  template <int W, class Visit>
  SD_INLINE void ForEach(Lanes<W> at, const Visit& visit) const {
    using Float = Wide<float, W>;
    const Vec3<Float> own = at.Load(shift);
    lists.ForEach(at, [&](const Neighbor<W>& other) SD_LAMBDA {
      const Vec3<Float> offset = other.offset + (Splat<W>(shift[other.slot]) - own);
      const Float falloff = Max(Nearness<W>(offset), Float{});
      visit(other.slot, offset, other.falloff > 0.0F ? falloff : Float{});
    });
  }
};

struct OpenPasses {
  VectorIn start_velocity;
  // Whether the step's forces are spread over its passes, or have acted already.
  bool spreads;
  float seconds;
  // From a velocity to the first shift.
  float reach;
  VectorOut velocity, acceleration, shift;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    const auto own = at.Load(spreads ? start_velocity : velocity);
    at.Store(acceleration, (at.Load(velocity) - own) * Splat<W>(1 / seconds));
    at.Store(velocity, own);
    at.Store(shift, own * Splat<W>(reach));
  }
};

struct MeasurePressure {
  // No more is felt, so that particles born inside each other part without a blast.
  static constexpr float kMaxCompression = 0.25F;

  MovedNeighbors neighbors;
  LiquidView liquids;
  In<float> wall_share;
  // A particle that responds more than this, as in a knot or a corner, is made softer to stay
  // stable.
  In<float> compliance;
  float max_response;
  float inverse_lattice_sum;
  // The pressure is this times the compression, plus `momentum` times the last pass's.
  float gain, momentum;
  // The sum of the step's pressures, which may not fall below zero. A pass without momentum starts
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
        Fma(weights, Splat<W>(inverse_lattice_sum), at.Load(wall_share) - 1.0F);
    const Float share =
        Min(at.Load(compliance) * liquids.Load(at, &Liquid::inverse_density) * max_response,
            Splat<W>(1));
    const Float before = momentum == 0 ? Float{} : at.Load(total);
    const Float carried = momentum == 0 ? Float{} : at.Load(pressure) * momentum;
    const Float own =
        Max(Fma(Min(compression, Splat<W>(kMaxCompression)), share * gain, carried), -before);
    at.Store(pressure, own);
    at.Store(total, before + own);
  }
};

struct PushApart {
  MovedNeighbors neighbors;
  LiquidView liquids;
  VectorIn wall_gradient, acceleration;
  In<float> pressure;
  float gradient_scale;
  // The seconds for which the forces act. The shift gains `drift` times the new velocity, and
  // `lead` times its change.
  float kick, drift, lead;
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
        Fma(Settled(sum), Splat<W>(gradient_scale), at.Load(wall_gradient) * own);
    const Vector change =
        Fma(gradient, -liquids.Load(at, &Liquid::inverse_density), at.Load(acceleration)) *
        Splat<W>(kick);
    const Vector now = at.Load(velocity) + change;
    at.Store(velocity, now);
    at.Store(new_shift,
             Fma(now, Splat<W>(drift), Fma(change, Splat<W>(lead), at.Load(neighbors.shift))));
  }
};

// drift = shift · per_shift - velocity · lead
struct ClosePasses {
  VectorIn shift, velocity;
  float per_shift, lead;
  VectorOut drift;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    at.Store(drift, Fma(at.Load(shift), Splat<W>(per_shift), at.Load(velocity) * Splat<W>(-lead)));
  }
};

}  // namespace spindrift
