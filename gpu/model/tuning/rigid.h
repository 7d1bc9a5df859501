// Tuning constants of the rigid body solver. A change to any of them changes results, unless its
// comment says that it affects only speed.
//
// Most lengths are relative to a body's inner radius (see BodyShape), so that a scene behaves alike
// at any scale.
#pragma once

#include <cstdint>

namespace spindrift {

// Shapes and ragdolls.

// The highest ratio of a convex piece's outer radius to its inner radius. Margins are proportional
// to the inner radius, and this keeps them from vanishing on a thin piece.
inline constexpr double kMaxPieceAspectRatio = 200;
// A body is slender if its largest inverse moment of inertia is more than this fraction of the sum
// of all three. That is so when one moment is under about a third of the others.
inline constexpr double kSlenderInertiaFraction = 0.6;
// A skin vertex is in the hull of its most heavily weighted bone, and of any other bone that has at
// least this weight.
inline constexpr float kMinHullSkinWeight = 0.4F;

// The step.

// How far a body with a contact or a joint may travel in a step, in inner radii, and how far it may
// rotate, in radians. A contact is a fixed plane for the whole step, and so holds only nearby.
inline constexpr float kMaxBodyTravel = 0.3F;
inline constexpr float kMaxBodyRotation = 0.12F;
// Those limits never shorten the step below this many seconds. Shorter steps would cost much and
// gain little.
inline constexpr double kMinRigidStepSeconds = 1.0 / 300;

// The default substep. More substeps make contacts stiffer, and cost time in proportion.

// The number of substeps in √(size / gravity), where the size is the smallest body's inner radius.
inline constexpr double kRigidSubstepsPerFallTime = 54;
// That size counts as at most this many metres, and as at least the body's outer radius over this
// ratio, so that a thin plate or rod does not force tiny substeps.
inline constexpr double kMaxSubstepBodySize = 0.5;
inline constexpr float kMaxSubstepAspectRatio = 10;
// Beyond this ratio of the heaviest mass to the lightest, the substep shrinks with the ratio's
// square root, down to this fraction of its length.
inline constexpr double kEasyMassRatio = 4;
inline constexpr double kMinSubstepFraction = 0.25;
// Beyond this many layers of bodies, the substep shrinks with their number to the power of 1.5. It
// stops shrinking once the easy number is this fraction of the actual one.
inline constexpr double kEasyStackLayers = 12;
inline constexpr double kMinStackLayerFraction = 0.5;
// The floor of the default substep, in seconds. It bounds the cost of any scene.
inline constexpr double kMinRigidSubstepSeconds = 1.0 / 4000;

// The broad phase. These affect only speed, or whether a scene is refused.

// A fat AABB extends this many steps of motion ahead. A longer one is rebuilt less often, but
// overlaps more others.
inline constexpr double kFatBoxSteps = 2;
// A scene fails if it has more pairs than this base plus this many for each proxy. No pile comes
// near that; it takes bodies that are born in one place.
inline constexpr int64_t kMaxRigidPairsBase = 1'000'000;
inline constexpr int64_t kMaxRigidPairsPerProxy = 40;

// The narrow phase.

// The gap within which two pieces at rest have a speculative contact, in inner radii. The constants
// below call this gap the base margin.
inline constexpr double kBaseMarginFraction = 0.04;
// The most that the margin grows for two bodies that fly together, in base margins. One of them may
// be stopped during the step, and the other must then have a contact with it.
inline constexpr double kMaxCommonMotionMargin = 12;
// A manifold is reused until its bodies have moved on each other by this many base margins. A
// higher value saves collision tests, and leaves the contact points more out of date.
inline constexpr double kManifoldReuseDistance = 0.25;
// Two boxes take the separating axis test if they move on each other by less than this many base
// margins in the step. Faster ones need conservative advancement.
inline constexpr double kMaxBoxTestMotion = 8;
// The gap at which conservative advancement stops, in base margins. It is also how far the deepest
// clipped point of two boxes may be from their separation.
inline constexpr double kImpactTolerance = 0.125;
// A new manifold is warm started from an old one only if the cosine between their normals is at
// least this, which is about 26°.
inline constexpr float kWarmStartCosine = 0.9F;
// Contact patches with a collider are merged if the cosine between their normals is at least this,
// which is about 3.6°.
inline constexpr double kPatchMergeCosine = 0.998;
// A contact is ignored as a graze if the piece, pushed kGrazeProbeDistance past the contact, would
// be less than kGrazeDepth deep in the collider. Both are in base margins.
inline constexpr double kGrazeProbeDistance = 2;
inline constexpr double kGrazeDepth = 0.5;
// A sticky contact of one or two points is widened by this many inner radii, so that it cannot
// roll.
inline constexpr double kStickyPatchRadius = 0.5;

// Contact patches.

// The most patches that a piece has with one collider. A piece in a tight box touches six sides.
inline constexpr int kMaxPatches = 6;
// The gap of a patch's first point is within this many margins of the smallest gap, so that the
// deepest contact is always kept.
inline constexpr double kMaxFirstPointExcess = 1.0 / 64;
// Each later point must add a squared distance or an area of this many squared margins. A point
// that adds less would only repeat the others.
inline constexpr double kMinPatchPointScore = 1.0 / 64;
// A clipped point stands for the closest point if their gaps differ by at most this many margins.
// Otherwise the closest point is added to the patch.
inline constexpr double kClosestPointTolerance = 1.0 / 32;
// A facet is seen edge-on if its normal has no more than this squared cosine with the contact's,
// which is about 84°. It is not clipped against, because heights over it would be ill-conditioned.
inline constexpr double kEdgeOnCosineSquared = 0.01;
// Two segments count as parallel, and so can touch at two points, up to this sine: about 3°.
inline constexpr double kParallelSegmentSine = 0.05;
// A separation is on a triangle's face if the cosine between their normals is above this. The
// margin allows only for rounding.
inline constexpr double kTriangleFaceCosine = 1 - 1e-9;
// If that cosine is no more than this, the separation comes from behind the triangle, and is
// replaced by the face's normal.
inline constexpr double kTriangleBehindCosine = -0.2;
// Triangles within this many base margins of a contact point count as meeting there, so that the
// seams of an unwelded mesh are internal edges too.
inline constexpr double kTriangleWeldDistance = 1.0 / 16;
// Such a triangle extends in a direction only if it rises along it by more than this slope, so that
// rounding does not count as a rise.
inline constexpr double kMinTriangleSlope = 1e-3;
// The steps of hill climbing towards the point of a piece that is nearest to a container's curved
// face. Each costs a support query.
inline constexpr int kContainerClimbIterations = 4;

// The contact solver.

// The natural frequency of a soft constraint, in radians per longest substep, and its damping
// ratio. From a frequency of about 1.6, the modes that one sweep hardly reaches grow.
inline constexpr double kSoftConstraintFrequency = 1.3;
inline constexpr double kSoftConstraintDampingRatio = 5;
// Overlapping bodies separate no faster than √(this · inner radius). It is in m/s², and gives about
// half of √(gravity · inner radius) on Earth.
inline constexpr float kPushOutAcceleration = 2.5F;
// A point's warm start impulse is halved when it separates at that speed over this number. Without
// such decay, a pile springs back from a blow.
inline constexpr float kWarmStartDecayRate = 8;
// A sticky collider takes hold of a point within this gap, in inner radii.
inline constexpr float kStickyGap = 0.02F;
// A point's weight in the centre of friction falls to zero when its gap exceeds the nearest point's
// by this many inner radii.
inline constexpr float kFrictionCentreGap = 0.02F;
// A contact that opens by more than this many inner radii is reported again when it next closes.
inline constexpr float kContactEndGap = 0.01F;
// The highest coefficient of friction that a contact rule can set.
inline constexpr float kMaxRuleFriction = 100;

// A contact bounces only if it is faster than gravity makes it in this many steps, and faster than
// this fraction of √(gravity · inner radius). A slower bounce could not be seen.
inline constexpr float kRestitutionThresholdSteps = 1.5F;
inline constexpr float kRestitutionThresholdFraction = 0.2F;
// The floor of gravity in that threshold, in m/s², so that it is not zero in a weightless scene.
inline constexpr double kMinRestitutionGravity = 0.1;
// The number of restitution sweeps. A face has several points, which one sweep would leave uneven.
inline constexpr int kRestitutionSweeps = 4;

// The number of fixed-point iterations of the midpoint rule for the gyroscopic torque.
inline constexpr int kGyroscopicIterations = 2;
// If that rule multiplies a body's rotational energy by more than this in a substep, the spin is
// scaled back to the energy that it had.
inline constexpr float kMaxGyroscopicEnergyGain = 1.001F;

// Joints and kinematic targets.

// A joint allows for the arc of an anchor only while its body rotates by less than this many
// radians in a substep. The correction is of second order, and holds only for small angles.
inline constexpr double kMaxArcCorrectionAngle = 0.5;
// A ball joint's twist axis is divided by 1 + the cosine of its swing, but by no less than this.
// That keeps the axis finite at a swing of 180°, and changes nothing below about 154°.
inline constexpr double kMinTwistDivisor = 0.1;
// These stand for a motor's speed and force where the scene leaves them out, in the scene's units.
// They are far beyond any real value, and yet finite as floats.
inline constexpr double kUnlimitedMotorSpeed = 1e17;
inline constexpr double kUnlimitedMotorForce = 1e18;
// A motor that is this near its target, in radians or metres, lets its bodies sleep.
inline constexpr double kMotorTargetTolerance = 1e-3;
// In 1/s: how fast a released body takes on its animation's velocity half-way through the blend,
// and how fast that velocity closes the gap to the animated pose.
inline constexpr double kBlendVelocityRate = 20;
inline constexpr float kBlendPositionRate = 10;
// The highest weight of a blend. It is under 1, because a weight of 1 makes a body kinematic.
inline constexpr double kMaxBlendWeight = 0.999;

// Sleep.

// How long a body must be slow before it may sleep, in seconds.
inline constexpr float kTimeBeforeSleep = 0.5F;
// A body is slow while the square of its top speed is under this multiple of gravity · outer
// radius. That speed is a two-hundredth of √(gravity · outer radius).
inline constexpr float kSleepSpeedSquared = 2.5e-5F;
// A body wakes when the square of the change in its external acceleration exceeds this multiple of
// gravity². That change is about 3% of gravity.
inline constexpr float kWakeAccelerationSquared = 1e-3F;

// Contacts with particles.

// How far a particle at rest searches for bodies, in spacings. It must cover the particle's radius
// and kContactRange.
inline constexpr double kBodySearchRadius = 1.2;
// The depth of a body that resists a particle's contact, in inner radii. At a plate's corner, where
// the plate yields most, only about an eighth of its thickness resists.
inline constexpr float kResistingDepthFraction = 0.25F;
// The weight of a body's rotation under friction in a contact's inverse mass, for a liquid particle
// and for any other. Higher values make the contact softer.
inline constexpr float kLiquidFrictionMassWeight = 0.05F;
inline constexpr float kSolidFrictionMassWeight = 0.15F;

}  // namespace spindrift
