// Tuning constants of the queries against colliders: sweeps, walls and attachments. A change to any
// but kMinCollidersForTree changes results.
#pragma once

#include <cstddef>

namespace spindrift {

// A particle touches a surface when it is nearer than this fraction of its radius. It is pushed out
// to the whole radius, so rounding error cannot put it in contact again.
inline constexpr double kTouchingFraction = 0.999;

// Conservative advancement towards a primitive stops within this many of the particle's radii of
// the surface, or after this many advances. Stopping early takes the tangent plane from farther
// away, which can block a path that would have just missed the primitive.
inline constexpr double kSweepStopRadii = 1.01;
inline constexpr int kMaxSweepAdvances = 16;
// How many times a sweep pushes a particle out of the colliders. A corner takes one iteration for
// each wall. A particle that is still in contact after these counts as squeezed.
inline constexpr int kSweepIterations = 6;
// A squeezed particle is swept once more with this fraction of its radius, so that it only has to
// stay on its own side of each surface.
inline constexpr double kSqueezedRadiusFraction = 1.0 / 512;

// The most moves that a particle makes to get out of a closing fold of a deforming mesh, and the
// number of moves in each attempt, whose last move starts again from beside the blocking triangle.
inline constexpr int kMaxFoldMoves = 32;
inline constexpr int kFoldMovesPerAttempt = 8;
// The longest of those moves, in the particle's radii, unless its penetration is deeper. The move
// that would clear a fold grows without limit as the fold's sides become parallel.
inline constexpr double kMaxFoldMoveRadii = 2;

// A particle is attached to a sticky surface within this many of its radii. An attached particle is
// kept at one radius, so this must be more than 1.
inline constexpr double kStickRangeRadii = 1.05;
// Each sticky surface that is found narrows the search for a nearer one, but to no less than this
// fraction of the range. That keeps the range positive for a particle on or inside the surface.
inline constexpr double kMinStickRangeFraction = 1.0 / 64;

// The most walls that are kept for one point. A cell of liquid one particle wide has six, and any
// beyond the nearest six have little weight.
inline constexpr int kMaxNearWalls = 6;
// The most walls that one mesh gives. Three make a corner, and each costs a search of the mesh.
inline constexpr int kMaxWallsPerMesh = 3;
// A mesh's second or third wall is ignored unless it scores more than this, on a scale from 0 to 1.
// The threshold lets the search skip the other triangles of a flat face.
inline constexpr double kMinWallScore = 1e-3;
// A wall's weight is a ratio to the distance of each nearer wall. That distance counts as at least
// this fraction of the search range, so that the ratio is finite for a point that touches the wall.
inline constexpr double kMinWallDistanceFraction = 1.0 / 16;

// The most times that a particle is moved to the nearest surface of a collider that it is inside.
// One move may not be enough, because the nearest surface may lie between two convex pieces.
inline constexpr int kMaxEvictionMoves = 8;

// A collider's speed over an interval is measured along this many chords, so that a whole
// revolution within the interval is not mistaken for rest.
inline constexpr int kColliderSpeedChords = 7;

// With fewer colliders than this, queries test each one's bounds and no tree is built.
inline constexpr size_t kMinCollidersForTree = 24;

}  // namespace spindrift
