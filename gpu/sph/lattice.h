// Pressure pushes particles apart in pairs, so a liquid under pressure sets like a soft crystal,
// with a shear modulus of about a sixth of its pressure. That crystal shortens the period of a
// wave, absorbs its energy by yielding, and holds what is weakly buoyant.
//
// So the density pass measures the shear stress that the pressure carries, and the force pass
// cancels it. That has no effect at the scale of one particle, where the stiffness keeps the
// particles in order. A viscosity far smaller than the crystal's then brings them to rest.
#pragma once

#include "gpu/math/symmetric.h"
#include "gpu/model/tuning/lattice.h"
#include "gpu/neighbors/neighbor_view.h"

namespace spindrift {

// A particle's share of the correction.
template <class T>
struct LatticeStress {
  // The stress to be added, in Pa. It has no trace.
  Symmetric<T> shear;
  // Half the viscosity to be added, in Pa·s. A pair of particles adds both of their halves.
  T half_viscosity;
};

// Its arrays are null in a scene whose lattice is left alone.
struct LatticeView {
  // The stress's zz follows from its xx and yy, so `diagonal.z` holds the viscosity.
  VectorOut diagonal, off;

  SD_INLINE bool is_relieved() const { return off.x.data != nullptr; }

  template <int W>
  SD_INLINE void Store(Lanes<W> at, const LatticeStress<Wide<float, W>>& stress) const {
    at.Store(diagonal, Vec3<Wide<float, W>>{stress.shear.diagonal.x, stress.shear.diagonal.y,
                                            stress.half_viscosity});
    at.Store(off, stress.shear.off);
  }
  template <int W>
  SD_INLINE LatticeStress<Wide<float, W>> Load(Lanes<W> at) const {
    const auto packed = at.Load(diagonal);
    return {{{packed.x, packed.y, -packed.x - packed.y}, at.Load(off)}, packed.z};
  }
  template <int W>
  SD_INLINE LatticeStress<Wide<float, W>> Broadcast(int32_t slot) const {
    const Vec3f packed = diagonal[slot];
    return {{Splat<W>(Vec3f{packed.x, packed.y, -packed.x - packed.y}), Splat<W>(off[slot])},
            Splat<W>(packed.z)};
  }
};

// Turns a particle's sums over its neighbours into its LatticeStress.
struct LatticeGauge {
  LatticeView view;
  LatticeRelief relief;
  In<float> pressure;
  // In metres.
  float spacing;
  // The gradient of the relative density under a flat surface, in 1/m.
  float surface_slope;
  bool is_planar;

  // `virial` is Σ offset ⊗ ∇W, which is the identity among evenly spread neighbours. `gradient` is
  // Σ ∇W, without the walls.
  template <int W>
  SD_INLINE void Measure(Lanes<W> at, Symmetric<Wide<float, W>> virial,
                         const Vec3<Wide<float, W>>& gradient, Wide<float, W> density) const {
    using Float = Wide<float, W>;
    // This has a length of 1 beside flat air, a wall or a solid, and points away from it.
    const Vec3<Float> edge = gradient * Splat<W>(1 / surface_slope);
    const Float nearness = SqrtF(Dot(edge, edge));
    virial = virial +
             Symmetric<Float>::Outer(edge) * (relief.missing_layer / Max(nearness, Splat<W>(1.0F)));
    const Vec3<Float>& normal = virial.diagonal;
    const Float mean = (normal.x + normal.y + normal.z) * (is_planar ? 0.5F : 1.0F / 3);
    virial.diagonal = normal - Vec3<Float>{mean, mean, mean};
    const Float own = Max(at.Load(pressure), Float{});
    const Float fraction = Max(1.0F - nearness * relief.edge_fade, Float{}) * relief.fraction;
    view.Store<W>(
        at, {virial * (own * fraction), SqrtF(own * density) * (relief.viscosity / 2 * spacing)});
  }
};

}  // namespace spindrift
