// One iteration of a pressure solve is ApplyPressure, then RelaxPressure. See dfsph.h.
#pragma once

#include "gpu/fluid/liquid.h"
#include "gpu/fluid/wall_kernels.h"
#include "gpu/neighbors/neighbor_view.h"

namespace spindrift {

// trial = velocity - impulse / ρ · (Σ (p_i + p_j) ∇W + p_i ∇share)
struct ApplyPressure {
  NeighborView neighbors;
  LiquidView liquids;
  VectorIn wall_gradient;
  In<float> pressure;
  VectorIn velocity;
  float impulse;
  float gradient_scale;
  VectorOut trial;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    using Float = typename Lanes<W>::Float;
    const Float own = at.Load(pressure);
    Vec3<Float> sum = {};
    neighbors.ForEach(at, [&](const Neighbor<W>& other) SD_LAMBDA {
      sum = Fma(other.offset, Slope(other.falloff) * (own + pressure[other.slot]), sum);
    });
    const Vec3<Float> gradient =
        Fma(Settled(sum), Splat<W>(gradient_scale), at.Load(wall_gradient) * own);
    at.Store(trial, Fma(gradient, liquids.Load(at, &Liquid::inverse_density) * -impulse,
                        at.Load(velocity)));
  }
};

// A Jacobi update with Nesterov's momentum, projected so that a liquid never pulls. Tallies the
// errors that more iterations could mend, and second, all the compression that would be left.
struct RelaxPressure {
  struct Rule {
    float seconds;
    // Of the compression already there, this share counts as error, up to `most_undone`. Room to
    // spare always counts in full, so that a gap may close.
    float most_undone;
    float undone_share;
    // The share of the stored pressure that ApplyPressure used.
    float used;
    // From error times compliance to a change of pressure.
    float gain;
    float momentum;
    // The limit on pressure over density. It also keeps a solve finite, as NeighborView requires.
    float most;
    // How much expansion that the pressure causes counts as error, beside compression.
    float expansion_weight;
  };

  NeighborView neighbors;
  LiquidView liquids;
  WallView walls;
  VectorIn trial;
  In<float> compression;
  In<float> compliance;
  float gradient_scale;
  Rule rule;
  Out<float> pressure;
  Out<float> previous;

  template <int W>
  SD_INLINE Tally operator()(Lanes<W> at) const {
    using Float = typename Lanes<W>::Float;
    // error = compression + Δt · (Σ ∇W · (v_i - v_j) + ∇share · v_i - flux)
    const Vec3<Float> own = at.Load(trial);
    Float sum = {};
    neighbors.ForEach(at, [&](const Neighbor<W>& other) SD_LAMBDA {
      sum = Fma(Dot(other.offset, own - Splat<W>(trial[other.slot])), Slope(other.falloff), sum);
    });
    const Float from_walls = Dot(at.Load(walls.gradient), own) - at.Load(walls.flux);
    const Float inflow = Fma(Settled(sum), Splat<W>(gradient_scale), from_walls);
    const Float standing = at.Load(compression);
    const Float error = Fma(
        inflow, Splat<W>(rule.seconds),
        Min(standing, Clamp(standing * rule.undone_share, Float{}, Splat<W>(rule.most_undone))));

    const Float tried = at.Load(pressure) * rule.used;
    const Float stiffness = at.Load(compliance) * rule.gain;
    const Float most = liquids.Load(at, &Liquid::density) * rule.most;
    const Float relaxed = Clamp(Fma(error, stiffness, tried), Float{}, most);
    const Float pushed = rule.momentum == 0
                             ? relaxed
                             : Fma(relaxed - at.Load(previous), Splat<W>(rule.momentum), relaxed);
    at.Store(previous, relaxed);
    at.Store(pressure, Clamp(pushed, Float{}, most));

    // An error counts as far as the limits on pressure let it be mended.
    const Float mendable = Clamp(error, -tried / stiffness, (most - tried) / stiffness);
    return {.sum = at.SumFractions(Max(mendable, mendable * -rule.expansion_weight)),
            .second_sum = at.SumFractions(Fma(inflow, Splat<W>(rule.seconds), standing))};
  }
};

}  // namespace spindrift
