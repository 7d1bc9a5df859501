// The particle attributes that the FLIP solver adds.
#pragma once

#include <optional>

#include "gpu/model/tuning/flip.h"
#include "gpu/model/tuning/step.h"
#include "gpu/particles/schema.h"

namespace spindrift {

// Two numbers that each liquid particle carries, in one word. Zero suits a new particle.
//
// The volume is in units of a cubic spacing. It is 1 except for seeds at the edge of their shape,
// which stand for the part of the shape that is nearest to them.
//
// The lag is the time, in seconds, for which gravity and the fields are still to be applied. The
// solver is a leapfrog, whose velocities belong to the middle of a step. Those of falling particles
// are brought forward to the step's end, so that frames show them right, and have no lag.
struct FlipWord {
  static constexpr int kVolumeBits = 12;
  static constexpr int32_t kVolumeMask = (1 << kVolumeBits) - 1;
  static constexpr float kVolumeUnits = 1024;
  static constexpr double kMinVolume = 0.05, kMaxVolume = 2.99;

  static int32_t OfVolume(double volume) {
    return static_cast<int32_t>(
               RoundToInt((Clamp(volume, kMinVolume, kMaxVolume) - 1) * kVolumeUnits)) &
           kVolumeMask;
  }
  static SD_INLINE float VolumeOf(int32_t word) {
    const auto shifted = static_cast<int32_t>(static_cast<uint32_t>(word) << (32 - kVolumeBits));
    return 1 + static_cast<float>(shifted >> (32 - kVolumeBits)) * (1 / kVolumeUnits);
  }
  // These take one word, or SIMD lanes of them. The lag keeps the top 20 bits of its float.
  template <class Int>
  static SD_INLINE auto LagOf(Int word) {
    return FloatOf(word & ~kVolumeMask);
  }
  template <class Int, class Float>
  static SD_INLINE Int WithLag(Int word, Float lag) {
    return (word & kVolumeMask) | ((BitsOf(lag) + kVolumeMask / 2) & ~kVolumeMask);
  }
};

// Whether a liquid of this kinematic viscosity needs the affine attributes. The schema cannot
// follow edits, so this does not depend on the scene's gravity.
inline bool IsThick(double viscosity, double spacing) {
  return viscosity * Sqrt(spacing / kEarthGravity) > kMinAffineViscousNumber * spacing * spacing;
}

struct FlipAttributes {
  // What a rigid body carries from one step to the next. See gpu/coupling/grid_bodies.h.
  struct OfBodies {
    Attribute<Vec3f> support_force, support_torque, surplus_momentum;
  };

  FlipAttributes(Schema& schema, bool is_affine, bool has_fields, bool has_rigid_bodies)
      : word(schema.Declare<int32_t>("flip.word", Role::kPrivateState)) {
    if (is_affine) {
      affine = {schema.Declare<Vec3f>("flip.affine_x", Role::kPrivateState),
                schema.Declare<Vec3f>("flip.affine_y", Role::kPrivateState),
                schema.Declare<Vec3f>("flip.affine_z", Role::kPrivateState)};
    }
    if (has_fields) acceleration = schema.Declare<Vec3f>("flip.acceleration", Role::kScratch);
    if (has_rigid_bodies) {
      bodies = {schema.Declare<Vec3f>("flip.support_force", Role::kPrivateState),
                schema.Declare<Vec3f>("flip.support_torque", Role::kPrivateState),
                schema.Declare<Vec3f>("flip.surplus_momentum", Role::kPrivateState)};
    }
  }

  // These drop from a set's schema what its kind of particle has no use for.
  void RetireLiquidFrom(Schema& schema) const {
    for (int axis = 0; affine && axis < 3; ++axis) schema.Retire((*affine)[axis]);
  }
  void RetireBodiesFrom(Schema& schema) const {
    if (!bodies) return;
    for (const auto kept :
         {bodies->support_force, bodies->support_torque, bodies->surplus_momentum})
      schema.Retire(kept);
  }

  // See FlipWord.
  Attribute<int32_t> word;
  // The gradient of each component of the velocity, in m/s for each cell, as in APIC. Only a scene
  // with a thick liquid has it.
  std::optional<std::array<Attribute<Vec3f>, 3>> affine;
  // The acceleration by gravity and the fields. It holds the velocity while the fields are applied.
  std::optional<Attribute<Vec3f>> acceleration;
  std::optional<OfBodies> bodies;
};

}  // namespace spindrift
