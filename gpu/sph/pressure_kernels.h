// One iteration of a pressure solve is ApplyPressure, then RelaxPressure. See dfsph.h.
//
// What multiplies a particle's own pressure or velocity is summed once a step, as G = Σ ∇W +
// ∇share.
#pragma once

#include "gpu/model/liquid.h"
#include "gpu/neighbors/neighbor_view.h"
#include "gpu/sph/pressure_progress.h"
#include "gpu/sph/smoothing.h"

namespace spindrift {

struct PressureView {
  NeighborView neighbors;
  LiquidView liquids;
  VectorIn whole_gradient;
  float gradient_scale;
  In<PressureProgress> progress;
  Out<float> pressure;
  VectorOut trial;
};

// trial = velocity - impulse / ρ · (Σ p_j ∇W + p_i G)
struct ApplyPressure {
  PressureView view;
  VectorIn velocity;
  float impulse;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    using Float = typename Lanes<W>::Float;
    if (view.progress[0].is_done != 0) return;
    Vec3<Float> sum = {};
    view.neighbors.ForEach(at, [&](const Neighbor<W>& other) SD_LAMBDA {
      sum = Fma(other.offset, Slope(other.falloff) * view.pressure[other.slot], sum);
    });
    const Vec3<Float> gradient = Fma(Settled(sum), Splat<W>(view.gradient_scale),
                                     at.Load(view.whole_gradient) * at.Load(view.pressure));
    const Float reach =
        view.liquids.Load(at, &Liquid::inverse_density) * (-impulse * view.progress[0].used);
    at.Store(view.trial, Fma(gradient, reach, at.Load(velocity)));
  }
};

// A Jacobi update with momentum, projected so that a liquid never pulls. Tallies the
// errors that more iterations could mend, and second, all the compression that would be left.
struct RelaxPressure {
  struct Rule {
    float seconds;
    // From the pressure's gradient over density to a change of velocity.
    float impulse;
    // Of the compression already there, this share counts as error, up to `max_undone`. Room to
    // spare always counts in full, so that a gap may close.
    float max_undone;
    float undone_share;
    // The limit on pressure over density. It also keeps a solve finite, as NeighborView requires.
    float most;
    // How much expansion that the pressure causes counts as error, beside compression.
    float expansion_weight;
  };

  PressureView view;
  // Null where the walls are still.
  In<float> wall_flux;
  In<float> compression;
  In<float> compliance;
  Rule rule;
  Out<float> previous;

  template <int W>
  SD_INLINE Tally operator()(Lanes<W> at) const {
    using Float = typename Lanes<W>::Float;
    const PressureProgress progress = view.progress[0];
    if (progress.is_done != 0) return {};
    // error = compression + Δt · (G · v_i - Σ ∇W · v_j - flux)
    Float sum = {};
    view.neighbors.ForEach(at, [&](const Neighbor<W>& other) SD_LAMBDA {
      sum = Fma(Dot(other.offset, Splat<W>(view.trial[other.slot])), Slope(other.falloff), sum);
    });
    const Float inflow = Fma(Settled(sum), Splat<W>(-view.gradient_scale),
                             Dot(at.Load(view.whole_gradient), at.Load(view.trial))) -
                         (wall_flux.data != nullptr ? at.Load(wall_flux) : Float{});
    const Float standing = at.Load(compression);
    const Float error =
        Fma(inflow, Splat<W>(rule.seconds),
            Min(standing, Clamp(standing * rule.undone_share, Float{}, Splat<W>(rule.max_undone))));

    const Float tried = at.Load(view.pressure) * progress.used;
    const Float stiffness = at.Load(compliance) * (progress.gain / (rule.impulse * rule.seconds));
    const Float most = view.liquids.Load(at, &Liquid::density) * rule.most;
    const Float carried = progress.momentum == 0
                              ? tried
                              : Fma(tried - at.Load(previous), Splat<W>(progress.momentum), tried);
    at.Store(previous, tried);
    at.Store(view.pressure, Clamp(Fma(error, stiffness, carried), Float{}, most));

    // An error counts as far as the limits on pressure let it be mended.
    const Float mendable = Clamp(error, -tried / stiffness, (most - tried) / stiffness);
    return {.sum = at.SumFractions(Max(mendable, mendable * -rule.expansion_weight)),
            .second_sum = at.SumFractions(Fma(inflow, Splat<W>(rule.seconds), standing))};
  }
};

}  // namespace spindrift
