// Tuning constants of the step and of seeding. A change to any of them changes results.
#pragma once

#include <cstdint>

namespace spindrift {

// In m/s². Time scales are worked out with gravity no weaker than this, so that they stay finite
// in a weightless scene.
inline constexpr double kEarthGravity = 9.81;

// A run that needs more steps than this a frame would crawl, so it fails instead.
inline constexpr double kMaxStepsPerFrame = 10000;
// The same for the passes of wcsph and pbf, of which a step has several.
inline constexpr double kMaxPassesPerFrame = 10 * kMaxStepsPerFrame;

// The default `solver.max_step` where there are only rigid bodies, in seconds. They are swept and
// take their own substeps, so one step a frame at 60 fps is safe.
inline constexpr double kRigidStepSeconds = 1.0 / 60;
// The same where there are plain particles but no sorted ones: the shorter of this many seconds and
// a frame over this many steps. It only has to resolve curved paths through fields.
inline constexpr double kBallisticStepSeconds = 1.0 / 96;
inline constexpr double kBallisticStepsPerFrame = 4;
// Otherwise the default is Model::FallTime() over one of these. Solids take substeps, and so allow
// the longest step. A liquid beside solids assumes the last step's contact forces, and so needs the
// shortest.
inline constexpr double kSolidStepsPerFallTime = 4;
inline constexpr double kLiquidStepsPerFallTime = 10;
inline constexpr double kCoupledStepsPerFallTime = 20;
// The longest step under surface tension σ, in units of √(density · spacing³ / σ). It resolves
// capillary waves a few spacings long.
inline constexpr double kCapillaryStep = 0.15;

// The default speed of sound, in units of the speed of a fall through Model::fall_height.
// Compression goes as one over its square, so 10 gives about 1%.
inline constexpr double kWcsphSoundSpeedRatio = 10;
inline constexpr double kPbfSoundSpeedRatio = 5;
// The floor of Model::fall_height, in spacings, so that a shallow pool is still stiff.
inline constexpr double kMinFallSpacings = 20;
// How many particles deep an emitter is assumed to pile its output. It sets the load on contacts.
inline constexpr double kEmittedLayers = 25;

// The fraction of `solver.cfl` that a particle may travel in a step, under wcsph and among solids.
// Both find their neighbours or contacts once for the whole step, and so need a margin.
inline constexpr double kWcsphTravelFraction = 0.6;
inline constexpr double kSolidTravelFraction = 0.75;
// The liquid may shorten the step by no more than this factor for the sake of accuracy, so that it
// cannot stall a run.
inline constexpr double kMaxAccuracyShortening = 8;

// An interval so short that nothing moves in it, as a fraction of a frame or of the fall time.
// Colliders are placed over one to give their velocity at an instant.
inline constexpr double kInstant = 0x1p-16;
// The most extra density solves that ease crowded liquid apart: for new particles, and at the end
// of a frame. kMaxFrameRelaxations is lower because it is paid in every frame of a violent shot.
inline constexpr int kMaxInitialRelaxations = 60;
inline constexpr int kMaxFrameRelaxations = 16;

// The radius with which a sorted particle is swept against the colliders, in spacings. Pressure or
// contacts hold it half a spacing from walls, and the sweep catches what they do not: drops, thin
// films and fast impacts.
inline constexpr double kSweepRadiusSpacings = 0.25;
// Each particle's radius is larger by a hashed fraction up to this, so that particles which are
// pushed into one corner stop at different points.
inline constexpr double kSweepRadiusVariation = 1.0 / 16;
// A particle of a structure is swept with this fraction of kSweepRadiusSpacings. Holding back some
// of its particles would strain the structure and fling it, so it is stopped only at the very
// surface.
inline constexpr double kStructureSweepFraction = 1.0 / 64;
// How far along its path a particle is born, in spacings, so that an emitting surface which is also
// a collider has it on a definite side.
inline constexpr double kBirthOffsetSpacings = 1e-4;

// The number of steps in the rest of a frame, and of substeps in a step, is computed from a length
// that is shorter by this fraction. That keeps rounding from adding one where the division is
// exact.
inline constexpr double kStepCountSlack = 1e-9;
inline constexpr double kSubstepCountSlack = 1e-6;

// A seed within this many spacings of its shape's surface counts as outside the shape, so that
// rounding does not decide whether it is kept.
inline constexpr double kSeedShapeMargin = 1e-6;
// For the same reason, a seed within this many spacings of a collider's surface counts as inside
// the collider.
inline constexpr double kSeedColliderMargin = 1e-3;
// The gap that seeds leave round a structure's shape, round a rigid body, and on each side of a
// cloth, in spacings.
inline constexpr double kSeedStructureMargin = 0.3;
inline constexpr double kSeedRigidMargin = 0.45;
inline constexpr double kSeedClothMargin = 0.7;
// How far a grain is displaced from the lattice along x and z at most, in spacings. Grains cannot
// roll, so nearly upright columns of them would stand for ever.
inline constexpr double kGrainJitter = 0.2;

}  // namespace spindrift
