#pragma once

#include "gpu/collider/contact.h"
#include "gpu/device/kernel.h"
#include "gpu/fluid/liquid.h"
#include "gpu/particles/position.h"

namespace spindrift {

// Pressure holds a liquid half a spacing from walls. Contacts catch what it does not: drops, thin
// films and fast impacts.
inline constexpr double kLiquidContactSpacings = 0.25;

// A speed and whose it is, packed so that a tally's peak keeps the fastest. NaN is the fastest.
SD_INLINE int64_t PackSpeed(const Vec3f& velocity, int32_t object) {
  return JoinWords(object, BitsOf(Dot(velocity, velocity)) & 0x7FFFFFFF);
}

// Tallies what limits the step: the fastest particle, and the sum of scale · pressure / density.
struct TallyPace {
  VectorIn velocity;
  LiquidView liquids;
  In<float> pressure;
  float scale;

  SD_INLINE Tally operator()(int32_t i) const {
    const float scaled = Clamp(pressure[i] * liquids[i].inverse_density * scale, 0.0F, 0x1p30F);
    return {static_cast<int32_t>(scaled), PackSpeed(velocity[i], liquids.object[i])};
  }
};

// A particle that would leave the world stays where it is, and the tally's peak is its object + 1.
struct MoveLiquid {
  ColliderView colliders;
  LengthScale scale;
  LiquidView liquids;
  In<float> clearance;
  // The velocity that moves the particle in this step; it includes the density correction.
  VectorIn drift;
  double seconds;
  PositionView position;
  VectorOut velocity;

  SD_INLINE Tally operator()(int32_t i) const {
    const Position start = position[i];
    const double radius = scale.spacing * kLiquidContactSpacings;
    Vec3d shift = Cast<double>(drift[i]) * seconds;
    const double room = clearance[i] - radius;
    if (colliders.any_moves || room <= 0 || Dot(shift, shift) >= room * room) {
      const Vec3d from = scale.ToMetres(start);
      const Vec3d to = from + shift;
      // Walls drag a liquid by its viscosity alone, so it brings no friction to a contact.
      Sweep sweep(from, to, Cast<double>(velocity[i]), radius, {0, liquids[i].restitution});
      sweep.Resolve(colliders);
      shift += sweep.end() - to;
      velocity.Set(i, Cast<float>(sweep.velocity()));
    }
    const Position end = start + scale.ToUnits(shift);
    if (!InsideWorld(end)) return {0, liquids.object[i] + 1};
    position.Set(i, end);
    return {};
  }
};

}  // namespace spindrift
