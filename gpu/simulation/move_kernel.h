#pragma once

#include "gpu/collider/sweep.h"
#include "gpu/device/kernel.h"
#include "gpu/model/flip_attributes.h"
#include "gpu/model/tuning/step.h"
#include "gpu/particles/position.h"

namespace spindrift {

// Moves each sorted particle, and sweeps it against the colliders. A particle that would leave the
// world stays where it is, and sets the tally's peak to its object's index + 1.
struct MoveSorted {
  ColliderView colliders;
  LengthScale scale;
  // Indexed by object. It is zero for all but liquids, because solids bounce through their
  // contacts.
  In<float> restitution;
  In<int32_t> object;
  In<uint32_t> id;
  In<float> clearance;
  // The velocity that moves the particle in this step; it includes the density correction.
  VectorIn move_velocity;
  double seconds;
  PositionView position;
  VectorOut velocity;
  // Null in a scene without solids. It is kNoVertexSlot for a particle that is not in a structure.
  In<int32_t> vertex_slot;
  // Null except under flip without solids, whose steps are so long that spray gains much speed in
  // one. See FlipWord.
  In<int32_t> flip_word;
  Vec3d gravity;

  SD_INLINE Tally operator()(int32_t i) const {
    const Position start = position[i];
    // Particles pushed into one corner must not land on one point, where no force could separate
    // them. So a hash of the id makes each radius a little larger. It is the top 16 bits of Knuth's
    // multiplicative hash.
    const uint32_t hash = id[i] * 2654435761U >> 16;
    const double radius_scale = 1 + hash * (0x1p-16 * kSweepRadiusVariation);
    const bool is_in_structure = vertex_slot.data != nullptr && vertex_slot[i] >= 0;
    const double radius = scale.spacing * kSweepRadiusSpacings *
                          (is_in_structure ? kStructureSweepFraction : radius_scale);
    Vec3d shift = Cast<double>(move_velocity[i]) * seconds;
    const double free_distance = clearance[i] - radius - colliders.travel;
    if ((free_distance <= 0 || Dot(shift, shift) >= free_distance * free_distance) &&
        !(is_in_structure && clearance[i] <= 0)) {
      const Vec3d from = scale.ToMetres(start);
      const Vec3d to = from + shift;
      // Walls drag a liquid through its viscosity alone, so the contact has no friction.
      Sweep sweep(from, to, Cast<double>(velocity[i]), radius, {0, restitution[object[i]]});
      if (flip_word.data != nullptr && FlipWord::LagOf(flip_word[i]) == 0)
        sweep.SetFreeFlight(gravity, seconds);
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

// Item n finds the AABB of the nth run of the particles in [first, end).
struct BoundRuns {
  static constexpr int32_t kRunLength = 256;

  LengthScale scale;
  PositionView position;
  int32_t first, end;
  Out<Bounds> bounds;

  SD_INLINE void operator()(int32_t run) const {
    Bounds box;
    const int32_t start = first + run * kRunLength;
    for (int32_t i = start; i < Min(start + kRunLength, end); ++i)
      box.Include(scale.ToMetres(position[i]));
    bounds.Set(run, box);
  }
};

}  // namespace spindrift
