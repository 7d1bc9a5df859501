// Surface tension, adhesion, vorticity confinement and shear thinning, for any of the SPH solvers.
#pragma once

#include "gpu/math/functions.h"
#include "gpu/model/tuning/sph.h"
#include "gpu/neighbors/neighbor_view.h"
#include "gpu/sph/property_view.h"
#include "gpu/sph/wall_kernels.h"

namespace spindrift {

struct FlowView {
  NeighborView neighbors;
  LiquidView liquids;
  PropertyView<Flow> flows;
  float gradient_scale;
  float spacing;
  // The viscosity after shear thinning, in Pa·s.
  Out<float> viscosity;
  // The curl of the velocity and its magnitude, in 1/s.
  VectorOut vorticity;
  Out<float> vorticity_magnitude;
  // A vector along the surface's normal. Its squared length is the surface stress across the
  // particle, in Pa.
  VectorOut tension;
  WallView walls;

  // The degree to which a wall counts as more of the liquid. At 1 the wall is a mirror, and the
  // contact angle is a right angle.
  template <int W>
  SD_INLINE Wide<float, W> Wetting(Lanes<W> at) const {
    const Wide<float, W> own = flows.Load(at, &Flow::surface_tension);
    return Min(flows.Load(at, &Flow::adhesion), own) / Max(own, Splat<W>(1e-30F));
  }
};

// Computes each particle's vorticity, thinned viscosity and surface stress.
struct MeasureFlow {
  FlowView view;
  VectorIn velocity;
  // The gradient of the relative density under a flat surface, in 1/spacing.
  float surface_slope;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    using F = Functions<W>;
    using Float = Wide<float, W>;
    using Vector = Vec3<Float>;
    const Vector own = at.Load(velocity);
    const Float density = view.liquids.Load(at, &Liquid::density);
    // The gradient of each component of the velocity, and the gradient of this liquid's volume
    // fraction, which points inwards.
    Vector x = {}, y = {}, z = {}, inwards = {};
    view.neighbors.ForEach(at, [&](const Neighbor<W>& other) SD_LAMBDA {
      const Vector slope = other.offset * Slope(other.falloff);
      const Vector relative = Splat<W>(velocity[other.slot]) - own;
      x = Fma(slope, relative.x, x);
      y = Fma(slope, relative.y, y);
      z = Fma(slope, relative.z, z);
      inwards = Select(density == view.liquids[other.slot].density, inwards + slope, inwards);
    });
    const Float scale = F::Of(view.gradient_scale);
    inwards = Fma(at.Load(view.walls.gradient), view.Wetting(at) / scale, CanonicalZero(inwards));
    x = CanonicalZero(x) * scale;
    y = CanonicalZero(y) * scale;
    z = CanonicalZero(z) * scale;
    const Vector vorticity = {z.y - y.z, x.z - z.x, y.x - x.y};
    at.Store(view.vorticity, vorticity);
    at.Store(view.vorticity_magnitude, F::Length(vorticity));

    // Shear thinning follows Carreau's law.
    const Vector stretch = {x.x, y.y, z.z};
    const Vector shear = {z.y + y.z, x.z + z.x, y.x + x.y};
    const Float time = view.flows.Load(at, &Flow::thinning_time);
    const Float thinning = F::Power(
        Fma(Fma(Dot(stretch, stretch), F::Of(2), Dot(shear, shear)), time * time, F::Of(1)),
        (view.flows.Load(at, &Flow::thinning_index) - 1.0F) * 0.5F);
    at.Store(view.viscosity, view.liquids.Load(at, &Liquid::viscosity) * thinning);

    const Float length = SqrtF(Max(Dot(inwards, inwards), F::Of(1e-12F)));
    const Float surface_weight = Max(
        (length * (view.gradient_scale * view.spacing / surface_slope) - kSurfaceGradientNoise) *
            (1 / (1 - kSurfaceGradientNoise)),
        F::Of(0));
    const Float stress = surface_weight * view.flows.Load(at, &Flow::surface_tension) *
                         (1 / (kLatticeStressFraction * view.spacing));
    at.Store(view.tension, inwards * (SqrtF(stress) / length));
  }
};

// Applies surface tension, adhesion and vorticity confinement.
//
// Part of the tension is a stress in the plane of the surface (Lafaurie and others 1994), which
// rounds a drop. The rest is a pair potential (Tartakovsky and Meakin 2005), which holds the drop's
// particles together but alone would set like a glass. Both conserve momentum. A wetted wall counts
// as a free surface, less the energy of adhesion. That energy is first taken off the stress, and
// the wall attracts the liquid with whatever adhesion is left.
struct ApplyFlow {
  FlowView view;
  // A wall's contribution to the relative density at a distance of half a spacing.
  float layer_fraction;
  float seconds;
  VectorOut velocity;
  // May be null. It gains the same change as `velocity`, because these forces are stiff, and are
  // stable only as an impulse.
  VectorOut start_velocity;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    using F = Functions<W>;
    using Float = Wide<float, W>;
    using Vector = Vec3<Float>;
    const Float density = view.liquids.Load(at, &Liquid::density);
    const Vector own = at.Load(view.tension);
    const Float tension = view.flows.Load(at, &Flow::surface_tension);
    const Float own_vorticity = at.Load(view.vorticity_magnitude);
    Vector stress_sum = {}, pair_sum = {}, inwards = {};
    view.neighbors.ForEach(at, [&](const Neighbor<W>& other) SD_LAMBDA {
      const Vector slope = other.offset * Slope(other.falloff);
      const Vector theirs = Splat<W>(view.tension[other.slot]);
      const Vector stress = slope * (Dot(own, own) + Dot(theirs, theirs)) - own * Dot(own, slope) -
                            theirs * Dot(theirs, slope);
      // The squared distance, in square spacings. The stress fades out between close particles, or
      // they would clump in pairs.
      const Float squared = other.distance_squared() * 4.0F;
      const auto is_same_liquid = density == view.liquids[other.slot].density;
      stress_sum =
          Select(is_same_liquid,
                 Fma(stress,
                     Clamp(Fma(squared, F::Of(kTensionRampSlope), F::Of(kTensionRampOffset)),
                           F::Of(0), F::Of(1)),
                     stress_sum),
                 stress_sum);
      pair_sum = Select(is_same_liquid,
                        Fma(other.offset,
                            (squared - 1.0F) * other.falloff * other.falloff *
                                Min(tension, F::Of(view.flows[other.slot].surface_tension)),
                            pair_sum),
                        pair_sum);
      inwards = Fma(slope, view.vorticity_magnitude[other.slot] - own_vorticity, inwards);
    });
    const float pair_scale =
        kPairTensionFraction / (kPairSurfaceEnergy / 2 * view.spacing * view.spacing);
    // A wall's attraction fades as the particle reaches its rest distance from the wall, so that
    // particles do not crowd there.
    const Float fade = Clamp(kAdhesionFadeEnd - at.Load(view.walls.fraction) * (1 / layer_fraction),
                             F::Of(0), F::Of(1));
    const Vector wall = at.Load(view.walls.gradient);
    const Float wetting = view.Wetting(at);
    // The wall holds the edge of the surface down. The stress of the mirror image is left out,
    // because with it a drop would keep spreading.
    const Vector stress = Fma(wall * Dot(own, own) - own * Dot(own, wall), wetting,
                              CanonicalZero(stress_sum) * F::Of(view.gradient_scale));
    const Float adhesion =
        view.flows.Load(at, &Flow::adhesion) - tension * wetting * (1 - kPairTensionFraction);
    const Vector force = Fma(
        wall, adhesion * fade * (1 / (layer_fraction * view.spacing)),
        Fma(CanonicalZero(pair_sum), F::Of(pair_scale), stress * F::Of(1 - kPairTensionFraction)));
    // Vorticity confinement (Fedkiw, Stam and Jensen 2001).
    const Vector n =
        CanonicalZero(inwards) * (view.flows.Load(at, &Flow::vorticity) * view.spacing /
                                  SqrtF(Max(Dot(inwards, inwards), F::Of(1e-12F))));
    const Vector w = at.Load(view.vorticity);
    const Vector confinement = {n.y * w.z - n.z * w.y, n.z * w.x - n.x * w.z,
                                n.x * w.y - n.y * w.x};
    const Vector change =
        Fma(force, view.liquids.Load(at, &Liquid::inverse_density), confinement) * F::Of(seconds);
    at.Store(velocity, at.Load(velocity) + change);
    if (start_velocity.x.data != nullptr)
      at.Store(start_velocity, at.Load(start_velocity) + change);
  }
};

}  // namespace spindrift
