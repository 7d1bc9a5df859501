// Tuning constants of the contacts between particles, quads, colliders and rigid bodies. A change
// to any of them changes results.
#pragma once

#include <cstdint>

namespace spindrift {

// The fraction of its mass that a particle gives each of its contacts. A quarter is stable with
// twelve contacts, as in a close packing.
inline constexpr float kContactMassFraction = 0.25F;
// A contact with the effective mass μ has a stiffness of kContactStiffness · μ / h² and a damping
// of kContactDamping · μ / h, where h is the longest substep. Higher values are unstable.
inline constexpr float kContactStiffness = 0.6F;
inline constexpr float kContactDamping = 0.9F;
// The same for a shape-matched rigid body against a collider or another such body. Its whole mass
// is split among those contacts, and these values damp it critically.
inline constexpr float kRigidStiffness = 0.15F;
inline constexpr float kRigidDamping = 1.4F;
// The damping ratio that stands for a restitution of zero, and the highest that a contact with a
// collider is given. An explicit substep cannot take more.
inline constexpr float kInelasticDampingRatio = 1.1F;
inline constexpr float kMaxColliderDampingRatio = 0.7F;

// The gap across which particles attract and drag each other, in spacings.
inline constexpr float kContactRange = 0.2F;
// An overlap of more than this many spacings is deep: it is stiffened, or given slack if it is new.
inline constexpr float kDeepOverlap = 0.1F;
// In units of spacing / Model::FallTime(): the sliding speed from which friction is wholly kinetic,
// and the speed at which an initial overlap is worked off. Faster recovery makes piles burst.
inline constexpr double kSlipSpeed = 0.05;
inline constexpr double kRecoverySpeed = 0.15;

// The fraction of their friction that acts between two grains. Grains that cannot roll interlock,
// and make a heap much rougher than their own contacts; this stands in for their rolling.
inline constexpr float kGrainFrictionFraction = 0.15F;
// A sticky collider has this coefficient of friction, and pulls with the force of this many
// spacings of overlap.
inline constexpr float kStickFriction = 100;
inline constexpr float kStickOverlap = 0.05F;

// How many contacts' friction springs and slack a particle carries to the next step. A contact that
// finds no place holds as if it had just been made. Checkpoints store this many.
inline constexpr int kContactHistorySize = 6;

}  // namespace spindrift
