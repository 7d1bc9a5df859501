#pragma once

#include "gpu/collider/contact.h"
#include "gpu/device/kernel.h"
#include "gpu/fluid/liquid.h"
#include "gpu/particles/position.h"

namespace spindrift {

// Pressure holds a liquid half a spacing from walls. Contacts catch what it does not: drops, thin
// films and fast impacts.
inline constexpr double kLiquidContactSpacings = 0.25;

struct FindMostCompressed {
  In<float> compression;
  In<int32_t> object;

  SD_INLINE Tally operator()(int32_t i) const {
    return {0, Peak{Max(compression[i], 0.0F), object[i]}.Packed()};
  }
};

// A particle that would leave the world stays where it is, and the tally's peak is its object + 1.
struct MoveLiquid {
  ColliderView colliders;
  LengthScale scale;
  LiquidView liquids;
  In<uint32_t> id;
  In<float> clearance;
  // The velocity that moves the particle in this step; it includes the density correction.
  VectorIn drift;
  double seconds;
  PositionView position;
  VectorOut velocity;
  // Null, or not negative in a structure.
  In<int32_t> home;

  SD_INLINE Tally operator()(int32_t i) const {
    const Position start = position[i];
    // Particles pushed into one corner must not land on one point, where no force could part them.
    const double own_share = 1 + (id[i] * 2654435761U >> 16) * 0x1p-20;
    // Holding back some of a structure's particles strains it, and flings it. So its contacts keep
    // it off the colliders and ease it out of them, and it is stopped only at the very surface.
    const bool is_joined = home.data != nullptr && home[i] >= 0;
    const double radius =
        scale.spacing * kLiquidContactSpacings * (is_joined ? 1.0 / 64 : own_share);
    Vec3d shift = Cast<double>(drift[i]) * seconds;
    const double room = clearance[i] - radius - colliders.travel;
    if ((room <= 0 || Dot(shift, shift) >= room * room) && !(is_joined && clearance[i] <= 0)) {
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
