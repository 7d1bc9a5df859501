// Which liquid solver a scene runs with, and how a stored simulation keeps the one that it had.
// The solvers give different frames, and their particles have different state columns.
#pragma once

#include "spindrift/v1/scene.pb.h"

namespace spindrift::wire {

// The defaults of `solver.cfl`, in spacings per step. An SPH particle sees only two spacings ahead,
// whereas FLIP's grid carries pressure through the whole liquid in every step.
inline constexpr double kDefaultFlipCfl = 5;
inline constexpr double kDefaultCfl = 0.6;

bool HasLiquid(const v1::Scene& scene);

// Returns the scene's `solver`, with `fluid` and `cfl` set to the values that take effect. Without
// a liquid, flip has the same effect as dfsph, and is returned as dfsph.
v1::Solver EffectiveSolver(const v1::Scene& scene);

// If the scene has a liquid, sets `fluid` wherever it is missing: in the scene's solver, and in the
// final solver of a draft. A scene that is stored must not depend on a release's default.
void NameSolver(v1::Solver::Fluid fluid, v1::Scene& scene);

// Migrates the scene of a checkpoint, a capture, a session's record or a take, whose format has
// that version. In version 1 of each, a scene that names no solver means dfsph.
void MigrateSolver(int32_t format_version, v1::Scene& scene);

// Lets a scene that names no solver go on from `stored`, a migrated scene, if that ran with dfsph.
// Returns whether it has changed `scene`. It does not if dfsph only stood in for another solver, in
// a draft.
bool InheritSolver(const v1::Scene& stored, v1::Scene& scene);

}  // namespace spindrift::wire
