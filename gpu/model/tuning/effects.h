// Tuning constants of emitters, plain particles and whitewater. A change to any but
// kDeadCompactionDivisor may change results.
#pragma once

namespace spindrift {

// The most points that rejection sampling tries for one birth. After that, a volume fails as too
// thin, and a surface takes its last point.
inline constexpr int kMaxEmissionTries = 100'000;

// A sorted particle touches a collider that sticks or reports within this many spacings. Pressure
// holds a liquid half a spacing from walls, so the range must be a little more than that.
inline constexpr double kResponseRangeSpacings = 0.6;
// A plain particle's contact is reported only if its approach speed is over this many times what it
// gained in the step. One that rests on a surface approaches with no more than one step's gain.
inline constexpr double kMinImpactSpeedRatio = 2;

// The fraction of the distance to the nearest collider that a plain particle may travel without a
// sweep. The rest is a margin for rounding error.
inline constexpr double kFreeDistanceFraction = 0.99;
// The search for a mesh extends this many steps' travel plus this many radii. A longer search costs
// more, but is repeated less often.
inline constexpr double kMeshSearchSteps = 8;
inline constexpr double kMeshSearchRadii = 2;
// The factor by which the search of a tree of colliders widens each time that it finds nothing.
inline constexpr double kColliderSearchGrowth = 4;

// The emission rate for trapped air rises from zero to full between these values of the neighbours'
// mean collision speed, in units of the source's minimum speed.
inline constexpr float kMinTrappedAir = 0.15F;
inline constexpr float kMaxTrappedAir = 0.6F;
// The rate for crests does so between these depths of the neighbours' centroid, in spacings. The
// depth is 0.30 under a flat surface, and 0.42 at the edge of a block.
inline constexpr float kMinCrestDepth = 0.33F;
inline constexpr float kMaxCrestDepth = 0.48F;
// A crest emits only while the cosine between its velocity and its outward normal is over this.
inline constexpr float kCrestOutwardCosine = 0.6F;
// A particle to which walls give more relative density than this is beside a wall, and is no crest.
inline constexpr float kMaxCrestWallFraction = 0.001F;
// Both rates are reached at this many times the source's minimum speed, as scene.proto documents.
inline constexpr float kFullRateSpeedRatio = 3;
// The cap on one liquid particle's births in a step, which keeps their count within an int.
inline constexpr float kMaxBirthsPerParent = 1e6F;
// Whitewater is born within this fraction of the sweep radius from its parent. It is under 1, so
// that both are on the same side of every wall.
inline constexpr double kWhitewaterScatterFraction = 0.95;
// Its velocity differs from its parent's by up to this fraction of the parent's speed.
inline constexpr double kWhitewaterVelocityScatter = 0.25;
// The liquid's relative density at which spray becomes foam, and at which foam becomes a bubble.
// They are the densities half a spacing above a flat surface, and half a spacing below it.
inline constexpr float kMinFoamDensity = 0.15F;
inline constexpr float kMinBubbleDensity = 0.78F;

// Dead plain particles are compacted before the end of the frame once more than one in this many is
// dead. Compacting takes a pass over all of them.
inline constexpr int kDeadCompactionDivisor = 8;

}  // namespace spindrift
