// One iteration of a pressure solve is ApplyPressure, then RelaxPressure. See dfsph.h.
//
// The factor of a particle's own pressure or velocity is summed only once a step. It is the density
// gradient G = Σ ∇W + ∇(the walls' fraction).
#pragma once

#include "gpu/neighbors/neighbor_view.h"
#include "gpu/sph/pressure_progress.h"
#include "gpu/sph/property_view.h"
#include "gpu/sph/smoothing.h"

namespace spindrift {

struct PressureView {
  NeighborView neighbors;
  LiquidView liquids;
  VectorIn density_gradient;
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
    const Vec3<Float> gradient = Fma(CanonicalZero(sum), Splat<W>(view.gradient_scale),
                                     at.Load(view.density_gradient) * at.Load(view.pressure));
    const Float velocity_scale = view.liquids.Load(at, &Liquid::inverse_density) *
                                 (-impulse * view.progress[0].pressure_scale);
    at.Store(view.trial, Fma(gradient, velocity_scale, at.Load(velocity)));
  }
};

// A Jacobi update with momentum, projected so that the pressure is never negative. The tally's
// `sum` adds the errors that more iterations could correct, and its `second_sum` adds all the
// compression that would be left.
struct RelaxPressure {
  struct Settings {
    float seconds;
    // Converts the pressure gradient divided by the density to a change in velocity.
    float impulse;
    // The fraction `correction_fraction` of the existing compression counts as error, up to
    // `max_correction`. Negative compression always counts in full, so that a gap may close.
    float max_correction;
    float correction_fraction;
    // This limit also keeps a solve's values finite, as NeighborView requires.
    float max_pressure_over_density;
    // The weight with which expansion caused by the pressure counts as error. Compression has a
    // weight of 1.
    float expansion_weight;
  };

  PressureView view;
  // Null where no wall moves.
  In<float> wall_flux;
  In<float> compression;
  In<float> compliance;
  Settings settings;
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
    const Float inflow = Fma(CanonicalZero(sum), Splat<W>(-view.gradient_scale),
                             Dot(at.Load(view.density_gradient), at.Load(view.trial))) -
                         (wall_flux.data != nullptr ? at.Load(wall_flux) : Float{});
    const Float existing = at.Load(compression);
    const Float error = Fma(inflow, Splat<W>(settings.seconds),
                            Min(existing, Clamp(existing * settings.correction_fraction, Float{},
                                                Splat<W>(settings.max_correction))));

    const Float current = at.Load(view.pressure) * progress.pressure_scale;
    const Float stiffness =
        at.Load(compliance) * (progress.gain / (settings.impulse * settings.seconds));
    const Float max_pressure =
        view.liquids.Load(at, &Liquid::density) * settings.max_pressure_over_density;
    const Float extrapolated = progress.momentum == 0 ? current
                                                      : Fma(current - at.Load(previous),
                                                            Splat<W>(progress.momentum), current);
    at.Store(previous, current);
    at.Store(view.pressure, Clamp(Fma(error, stiffness, extrapolated), Float{}, max_pressure));

    // An error counts only as far as the limits on the pressure allow it to be corrected.
    const Float correctable =
        Clamp(error, -current / stiffness, (max_pressure - current) / stiffness);
    return {.sum = at.SumFractions(Max(correctable, correctable * -settings.expansion_weight)),
            .second_sum = at.SumFractions(Fma(inflow, Splat<W>(settings.seconds), existing))};
  }
};

}  // namespace spindrift
