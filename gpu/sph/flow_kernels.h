// Surface tension, adhesion, vorticity confinement and shear thinning, for any of the solvers.
#pragma once

#include "gpu/math/functions.h"
#include "gpu/model/liquid.h"
#include "gpu/neighbors/neighbor_view.h"
#include "gpu/sph/wall_kernels.h"

namespace spindrift {

struct FlowView {
  NeighborView neighbors;
  LiquidView liquids;
  PropertyView<Flow> flows;
  float gradient_scale;
  float spacing;
  // In Pa·s.
  Out<float> viscosity;
  // The vorticity, and its length.
  VectorOut swirl;
  Out<float> swirl_size;
  // Along the surface's normal. Its square is the tension across the particle, in Pa.
  VectorOut tension;
  WallView walls;

  // How far a wall stands for more of the liquid. At 1 it is a mirror, met at a right angle.
  template <int W>
  SD_INLINE Wide<float, W> Wetting(Lanes<W> at) const {
    const Wide<float, W> own = flows.Load(at, &Flow::surface_tension);
    return Min(flows.Load(at, &Flow::adhesion), own) / Max(own, Splat<W>(1e-30F));
  }
};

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
    // The gradient of each component of the velocity, and that of this liquid's share of the room.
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
    inwards = Fma(at.Load(view.walls.gradient), view.Wetting(at) / scale, Settled(inwards));
    x = Settled(x) * scale;
    y = Settled(y) * scale;
    z = Settled(z) * scale;
    const Vector swirl = {z.y - y.z, x.z - z.x, y.x - x.y};
    at.Store(view.swirl, swirl);
    at.Store(view.swirl_size, F::Length(swirl));

    // Carreau's law.
    const Vector stretch = {x.x, y.y, z.z};
    const Vector shear = {z.y + y.z, x.z + z.x, y.x + x.y};
    const Float time = view.flows.Load(at, &Flow::thinning_time);
    const Float thinning = F::Power(
        Fma(Fma(Dot(stretch, stretch), F::Of(2), Dot(shear, shear)), time * time, F::Of(1)),
        (view.flows.Load(at, &Flow::thinning_index) - 1.0F) * 0.5F);
    at.Store(view.viscosity, view.liquids.Load(at, &Liquid::viscosity) * thinning);

    // Disorder within the liquid gives a small gradient too, which is no surface. Of a flat layer's
    // stress, the lattice passes on 89%.
    constexpr float kNoise = 0.15F;
    const Float length = Root(Max(Dot(inwards, inwards), F::Of(1e-12F)));
    const Float share =
        Max((length * (view.gradient_scale * view.spacing / surface_slope) - kNoise) *
                (1 / (1 - kNoise)),
            F::Of(0));
    const Float stress =
        share * view.flows.Load(at, &Flow::surface_tension) * (1 / (0.89F * view.spacing));
    at.Store(view.tension, inwards * (Root(stress) / length));
  }
};

// Part of the tension is a stress in the plane of the surface (Lafaurie and others 1994), which
// rounds a drop. The rest is a potential between pairs (Tartakovsky and Meakin 2005), which holds
// its particles together but alone would set like a glass. Both conserve momentum. A wetted wall
// counts as a free surface, less the energy of adhesion. That is taken off the stress first, and
// the wall pulls with what is left.
struct ApplyFlow {
  // With more, a drop stops short of round; with less, it sheds particles.
  static constexpr float kPairShare = 0.2F;

  FlowView view;
  // A wall's share of the density at half a spacing.
  float layer_share;
  float seconds;
  VectorOut velocity;
  // Null, or it gains the same. These forces are stiff, and are stable only as an impulse.
  VectorOut start_velocity;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    using F = Functions<W>;
    using Float = Wide<float, W>;
    using Vector = Vec3<Float>;
    const Float density = view.liquids.Load(at, &Liquid::density);
    const Vector own = at.Load(view.tension);
    const Float tension = view.flows.Load(at, &Flow::surface_tension);
    const Float own_swirl = at.Load(view.swirl_size);
    Vector pull = {}, bonds = {}, inwards = {};
    view.neighbors.ForEach(at, [&](const Neighbor<W>& other) SD_LAMBDA {
      const Vector slope = other.offset * Slope(other.falloff);
      const Vector theirs = Splat<W>(view.tension[other.slot]);
      const Vector stress = slope * (Dot(own, own) + Dot(theirs, theirs)) - own * Dot(own, slope) -
                            theirs * Dot(theirs, slope);
      // In square spacings. Two that are near do not pull, or they would close up in pairs.
      const Float squared = other.distance_squared() * 4.0F;
      const auto is_alike = density == view.liquids[other.slot].density;
      pull = Select(
          is_alike,
          Fma(stress, Clamp(Fma(squared, F::Of(2), F::Of(-0.8F)), F::Of(0), F::Of(1)), pull), pull);
      bonds = Select(is_alike,
                     Fma(other.offset,
                         (squared - 1.0F) * other.falloff * other.falloff *
                             Min(tension, F::Of(view.flows[other.slot].surface_tension)),
                         bonds),
                     bonds);
      inwards = Fma(slope, view.swirl_size[other.slot] - own_swirl, inwards);
    });
    // That potential gives a surface 0.39 of its strength.
    const float per_bond = kPairShare / (0.39F / 2 * view.spacing * view.spacing);
    // The pull of a wall fades as the particle reaches its place beside it, so that none crowd
    // there.
    const Float fade =
        Clamp(1.5F - at.Load(view.walls.share) * (1 / layer_share), F::Of(0), F::Of(1));
    const Vector wall = at.Load(view.walls.gradient);
    const Float wetting = view.Wetting(at);
    // The wall holds the surface's edge down. With its image's stress too, a drop would creep on.
    const Vector stress = Fma(wall * Dot(own, own) - own * Dot(own, wall), wetting,
                              Settled(pull) * F::Of(view.gradient_scale));
    const Float adhesion =
        view.flows.Load(at, &Flow::adhesion) - tension * wetting * (1 - kPairShare);
    const Vector force = Fma(wall, adhesion * fade * (1 / (layer_share * view.spacing)),
                             Fma(Settled(bonds), F::Of(per_bond), stress * F::Of(1 - kPairShare)));
    // Fedkiw, Stam and Jensen 2001.
    const Vector n = Settled(inwards) * (view.flows.Load(at, &Flow::vorticity) * view.spacing /
                                         Root(Max(Dot(inwards, inwards), F::Of(1e-12F))));
    const Vector w = at.Load(view.swirl);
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
