#pragma once

#include "gpu/collider/sweep.h"
#include "gpu/device/kernel.h"
#include "gpu/model/tuning/step.h"
#include "gpu/particles/position.h"

namespace spindrift {

// A particle that would leave the world stays where it is, and the tally's peak is its object + 1.
struct MoveSorted {
  ColliderView colliders;
  LengthScale scale;
  // By object. It is zero for all but liquids, since the contacts of solids give them their bounce.
  In<float> restitution;
  In<int32_t> object;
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
    const bool is_joined = home.data != nullptr && home[i] >= 0;
    const double radius =
        scale.spacing * kSweepRadiusSpacings * (is_joined ? kStructureSweepFraction : own_share);
    Vec3d shift = Cast<double>(drift[i]) * seconds;
    const double room = clearance[i] - radius - colliders.travel;
    if ((room <= 0 || Dot(shift, shift) >= room * room) && !(is_joined && clearance[i] <= 0)) {
      const Vec3d from = scale.ToMetres(start);
      const Vec3d to = from + shift;
      // Walls drag a liquid by its viscosity alone, so it brings no friction to a contact.
      Sweep sweep(from, to, Cast<double>(velocity[i]), radius, {0, restitution[object[i]]});
      sweep.Resolve(colliders);
      shift += sweep.end() - to;
      velocity.Set(i, Cast<float>(sweep.velocity()));
    }
    const Position end = start + scale.ToUnits(shift);
    if (!InsideWorld(end)) return {0, object[i] + 1};
    position.Set(i, end);
    return {};
  }
};

// Tallies the square of the greatest speed, and the object that has it, as a Peak.
struct FindFastest {
  VectorIn velocity;
  In<int32_t> object;

  SD_INLINE Tally operator()(int32_t i) const {
    return {0, Peak{Dot(velocity[i], velocity[i]), object[i]}.Packed()};
  }
};

}  // namespace spindrift
