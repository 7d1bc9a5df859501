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
// The stiffness and the damping of the tangential spring, as fractions of those along the normal.
// They are lower so that friction is stable at any substep at which the normal force is.
inline constexpr float kTangentialStiffnessFraction = 0.5F;
inline constexpr float kTangentialDampingFraction = 0.5F;
// kRigidStiffness and kRigidDamping replace kContactStiffness and kContactDamping for a rigid
// shape-matched body against a collider or another of its kind. Its whole mass is split among those
// contacts, and these values damp it critically.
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
// A contact with no friction spring and no slack is saved for the next step only from this overlap,
// in spacings. If it then becomes deep, it is not mistaken for a new contact and given slack.
inline constexpr float kMinSavedOverlap = kDeepOverlap / 2;
// Two coincident particles are treated as about this many spacings apart, which is enough to give
// them a normal and too little to change their overlap.
inline constexpr float kCoincidentOffset = 1e-4F;
// The y of that offset, on the scale on which its hashed x and z run from -0.5 to 0.5. It keeps the
// offset from being zero.
inline constexpr float kCoincidentOffsetRise = 0.3F;
// In units of spacing / Model::FallTime(): the sliding speed from which friction is wholly kinetic,
// and the speed at which an initial overlap is worked off. Faster recovery makes piles burst.
inline constexpr double kSlipSpeed = 0.05;
inline constexpr double kRecoverySpeed = 0.15;

// How far a liquid particle stays from a solid, in spacings. A liquid does not count solids in its
// density, and so crowds a little beside them. The excess over half a spacing makes up for that, so
// that a solid displaces its own volume.
inline constexpr float kLiquidDepth = 0.65F;
// The limits on a particle's radius, in spacings, where it collides as a sphere. Within them, the
// radius is its depth below the surface that it represents.
inline constexpr float kMinContactRadius = 0.3F;
inline constexpr float kMaxContactRadius = 0.7F;
// The search radius of a particle that collides as a face, in spacings. It must span the hollows
// between the particles of a lattice.
inline constexpr float kFaceSearchRadius = 1.75F;
// The gap, in spacings, within which a particle at rest has a speculative contact with a collider.
// Other particles may push it that far within a step.
inline constexpr float kWallContactMargin = 2 * kContactRange;
// A wall whose NearWalls::Weight is no more than this makes no contact.
inline constexpr double kMinWallContactWeight = 0.01;

// A particle of a shape-matched body collides as a face with the particles that lie within this
// cosine of its normal, and as a sphere with the others.
inline constexpr float kParticleFaceCosine = 0.75F;
// Vertex::normal is shorter where several faces are equally near. With a squared length above this,
// it counts as one face's normal.
inline constexpr float kMinFaceNormalSquared = 0.9F;
// With a squared length below this, Vertex::normal gives no direction at all.
inline constexpr float kMinOutwardNormalSquared = 0.05F;
// Two cloths collide as sheets if the squared cosine between their normals is above this: 30°.
inline constexpr float kParallelSheetCosineSquared = 0.75F;
// The squared secant between their mean normal and the offset of their particles must also be below
// this: 45°. At a wider angle, the cloths lie edge to edge and not one on the other.
inline constexpr float kMaxSheetOffsetSecantSquared = 2;
// Two particles of shape-matched bodies count as interpenetrating in any of three cases:
// - one is more than kOuterLayerDepth spacings below its surface;
// - the cosine between their normals is above kAlignedNormalCosine;
// - the difference of their normals projects less than kMinFacingProjection on the line between
//   the particles.
inline constexpr float kOuterLayerDepth = 1.25F;
inline constexpr float kAlignedNormalCosine = 0.5F;
inline constexpr float kMinFacingProjection = 0.5F;
// Interpenetrating particles make a contact only within this many spacings. It separates them at
// kSeparationSpeed times the recovery speed, along the line between the two centres plus
// kSeparationNormalWeight times the difference of their normals. A weight under a half cannot
// reverse that direction.
inline constexpr float kInterpenetrationRange = 0.9F;
inline constexpr float kSeparationSpeed = 3;
inline constexpr double kSeparationNormalWeight = 0.45;
// The line between the centres is raised by this fraction of a particle's depth. That gives
// coincident centres a direction, and hardly tilts any other line.
inline constexpr double kSeparationUpwardBias = 0.01;

// The fraction of their friction that acts between two grains. Grains that cannot roll interlock,
// and make a heap much rougher than their own contacts; this stands in for their rolling.
inline constexpr float kGrainFrictionFraction = 0.15F;
// A sticky collider has this coefficient of friction, and pulls with the force of this many
// spacings of overlap.
inline constexpr float kStickFriction = 100;
inline constexpr float kStickOverlap = 0.05F;

// How many contacts' friction springs and slack a particle carries to the next step. A contact that
// finds no free entry behaves as if it had just been made. Checkpoints store this many.
inline constexpr int kContactHistorySize = 6;

}  // namespace spindrift
