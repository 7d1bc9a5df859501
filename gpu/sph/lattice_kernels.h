// Pressure pushes particles apart in pairs, so a liquid under pressure sets like a soft crystal,
// and holds a shear stress of a few percent of its pressure. Weak buoyancy cannot overcome that.
// These two kernels measure the shear stress that the pressure carries, and cancel most of it. They
// have no effect at the scale of one particle, where that stiffness keeps the particles in order.
#pragma once

#include "gpu/math/symmetric.h"
#include "gpu/model/tuning/sph.h"
#include "gpu/neighbors/neighbor_view.h"
#include "gpu/sph/property_view.h"
#include "gpu/sph/smoothing.h"

namespace spindrift {

struct LatticeView {
  NeighborView neighbors;
  float gradient_scale;
  // The stress to be added, in Pa, as the two halves of a Symmetric matrix.
  VectorOut diagonal, off;
};

struct MeasureLattice {
  LatticeView view;
  In<float> pressure;
  // The width of a neighbour cell, in metres.
  float cell;
  // The gradient of the relative density under a flat surface, in 1/m.
  float surface_slope;
  bool is_planar;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    using Float = Wide<float, W>;
    using Vector = Vec3<Float>;
    Vector diagonal = {}, off = {}, inwards = {};
    view.neighbors.ForEach(at, [&](const Neighbor<W>& other) SD_LAMBDA {
      const Vector& r = other.offset;
      const Vector slope = r * Slope(other.falloff);
      inwards += slope;
      diagonal = {Fma(slope.x, r.x, diagonal.x), Fma(slope.y, r.y, diagonal.y),
                  Fma(slope.z, r.z, diagonal.z)};
      off = {Fma(slope.y, r.z, off.x), Fma(slope.z, r.x, off.y), Fma(slope.x, r.y, off.z)};
    });
    // Beside air, a wall or a solid, missing neighbours would be mistaken for shear, so the
    // correction fades out there.
    const Float edge = SqrtF(Dot(inwards, inwards)) * (view.gradient_scale / surface_slope);
    const Float scale = at.Load(pressure) * Max(1.0F - edge * kShearEdgeFade, Float{}) *
                        (kRelievedShearFraction * view.gradient_scale * cell);
    const Float mean = (diagonal.x + diagonal.y + diagonal.z) * (is_planar ? 0.5F : 1.0F / 3);
    at.Store(view.diagonal, CanonicalZero(diagonal - Vector{mean, mean, mean}) * scale);
    at.Store(view.off, CanonicalZero(off) * scale);
  }
};

struct RelieveLattice {
  LatticeView view;
  LiquidView liquids;
  float seconds;
  VectorOut velocity;

  template <int W>
  SD_INLINE void operator()(Lanes<W> at) const {
    using Float = Wide<float, W>;
    const Symmetric<Float> own = {at.Load(view.diagonal), at.Load(view.off)};
    Vec3<Float> sum = {};
    view.neighbors.ForEach(at, [&](const Neighbor<W>& other) SD_LAMBDA {
      const Symmetric<Float> theirs = {Splat<W>(view.diagonal[other.slot]),
                                       Splat<W>(view.off[other.slot])};
      sum = Fma((own + theirs) * other.offset, Slope(other.falloff), sum);
    });
    const Float scale =
        liquids.Load(at, &Liquid::inverse_density) * (view.gradient_scale * seconds);
    at.Store(velocity, Fma(CanonicalZero(sum), scale, at.Load(velocity)));
  }
};

}  // namespace spindrift
