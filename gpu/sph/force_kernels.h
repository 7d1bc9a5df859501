#pragma once

#include "gpu/model/liquid.h"
#include "gpu/neighbors/neighbor_view.h"
#include "gpu/sph/wall_kernels.h"

namespace spindrift {

// Gravity and viscosity over one explicit step (the Laplacian of Morris, Fox and Zhu 1997). Drag by
// the walls is implicit.
struct ApplyForces {
  NeighborView neighbors;
  LiquidView liquids;
  WallView walls;
  VectorIn velocity;
  float seconds;
  Vec3f gravity;
  float laplacian_scale;
  // Added to the viscosity between particles, in Pa·s.
  float smoothing_viscosity;
  // Null where each liquid has just one.
  In<float> viscosities;
  // The result is carried on by this share of its difference from what `new_velocity` held.
  float carry;
  VectorOut new_velocity;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    using Float = typename Lanes<W>::Float;
    const Vec3<Float> own = at.Load(velocity);
    const bool varies = viscosities.data != nullptr;
    const Float viscosity = varies ? at.Load(viscosities) : liquids.Load(at, &Liquid::viscosity);
    Vec3<Float> stress = {};
    neighbors.ForEach(at, [&](const Neighbor<W>& other) SD_LAMBDA {
      // The thinner of two liquids is the one that gives way between them.
      const Float shared = Min(viscosity, Splat<W>(varies ? viscosities[other.slot]
                                                          : liquids[other.slot].viscosity)) +
                           smoothing_viscosity;
      stress = Fma(Splat<W>(velocity[other.slot]) - own, Slope(other.falloff) * shared, stress);
    });
    const Float per_stress = liquids.Load(at, &Liquid::inverse_density) * seconds;
    Vec3<Float> result = Fma(Splat<W>(gravity), Splat<W>(seconds), own);
    result = Fma(Settled(stress), per_stress * laplacian_scale, result);
    const Float grip = per_stress * viscosity * at.Load(walls.drag);
    result = Fma((walls.move() ? at.Load(walls.velocity) : Vec3<Float>{}) - result,
                 grip / (grip + 1.0F), result);
    at.Store(new_velocity,
             carry == 0 ? result : Fma(result - at.Load(new_velocity), Splat<W>(carry), result));
  }
};

}  // namespace spindrift
