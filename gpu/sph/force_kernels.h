#pragma once

#include "gpu/neighbors/neighbor_view.h"
#include "gpu/sph/lattice.h"
#include "gpu/sph/property_view.h"
#include "gpu/sph/wall_kernels.h"

namespace spindrift {

// Applies gravity and viscosity over one explicit step, with the Laplacian of Morris, Fox and Zhu
// 1997. The walls' drag is implicit. It also cancels the lattice's shear stress; see lattice.h.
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
  // Each particle's viscosity. It is null where the viscosity is constant within each liquid.
  In<float> viscosities;
  // The result is extrapolated by this fraction of its difference from what `new_velocity` held.
  float extrapolation;
  VectorOut new_velocity;
  LatticeView lattice;
  float gradient_scale;
  // The most that the lattice's correction may add to a pair's viscosity, in Pa·s.
  float max_lattice_viscosity;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    using Float = typename Lanes<W>::Float;
    const Vec3<Float> own = at.Load(velocity);
    const bool varies = viscosities.data != nullptr;
    const Float viscosity = varies ? at.Load(viscosities) : liquids.Load(at, &Liquid::viscosity);
    const bool is_relieved = lattice.is_relieved();
    LatticeStress<Float> own_lattice = {};
    if (is_relieved) own_lattice = lattice.Load(at);
    Vec3<Float> stress = {};
    Vec3<Float> relief = {};
    neighbors.ForEach(at, [&](const Neighbor<W>& other) SD_LAMBDA {
      // Where two liquids meet, the less viscous one shears, so the pair uses the lower viscosity.
      Float pair_viscosity = Min(viscosity, Splat<W>(varies ? viscosities[other.slot]
                                                            : liquids[other.slot].viscosity)) +
                             smoothing_viscosity;
      if (is_relieved) {
        const LatticeStress<Float> theirs = lattice.Broadcast<W>(other.slot);
        relief =
            Fma((own_lattice.shear + theirs.shear) * other.offset, Slope(other.falloff), relief);
        pair_viscosity += Min(own_lattice.half_viscosity + theirs.half_viscosity,
                              Splat<W>(max_lattice_viscosity));
      }
      stress =
          Fma(Splat<W>(velocity[other.slot]) - own, Slope(other.falloff) * pair_viscosity, stress);
    });
    const Float per_stress = liquids.Load(at, &Liquid::inverse_density) * seconds;
    Vec3<Float> result = Fma(Splat<W>(gravity), Splat<W>(seconds), own);
    result = Fma(CanonicalZero(stress), per_stress * laplacian_scale, result);
    if (is_relieved) result = Fma(CanonicalZero(relief), per_stress * gradient_scale, result);
    const Float wall_drag = per_stress * viscosity * at.Load(walls.drag);
    result = Fma((walls.move() ? at.Load(walls.velocity) : Vec3<Float>{}) - result,
                 wall_drag / (wall_drag + 1.0F), result);
    at.Store(new_velocity, extrapolation == 0 ? result
                                              : Fma(result - at.Load(new_velocity),
                                                    Splat<W>(extrapolation), result));
  }
};

}  // namespace spindrift
