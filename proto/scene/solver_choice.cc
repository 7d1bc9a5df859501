#include "proto/scene/solver_choice.h"

#include <algorithm>

namespace spindrift::wire {

bool HasLiquid(const v1::Scene& scene) {
  return std::ranges::any_of(scene.objects(), &v1::Object::has_fluid);
}

v1::Solver EffectiveSolver(const v1::Scene& scene) {
  v1::Solver solver = scene.solver();
  const bool is_unused = solver.fluid() == v1::Solver::flip && !HasLiquid(scene);
  solver.set_fluid(is_unused ? v1::Solver::dfsph : solver.fluid());
  if (!solver.has_cfl())
    solver.set_cfl(solver.fluid() == v1::Solver::flip ? kDefaultFlipCfl : kDefaultCfl);
  return solver;
}

void NameSolver(v1::Solver::Fluid fluid, v1::Scene& scene) {
  if (!HasLiquid(scene)) return;
  if (!scene.solver().has_fluid()) scene.mutable_solver()->set_fluid(fluid);
  if (scene.draft_of().has_solver() && !scene.draft_of().solver().has_fluid())
    scene.mutable_draft_of()->mutable_solver()->set_fluid(fluid);
}

void MigrateSolver(int32_t format_version, v1::Scene& scene) {
  if (format_version <= 1) NameSolver(v1::Solver::dfsph, scene);
}

bool InheritSolver(const v1::Scene& stored, v1::Scene& scene) {
  const v1::Solver& final_solver =
      stored.draft_of().has_solver() ? stored.draft_of().solver() : stored.solver();
  if (scene.solver().has_fluid() || !HasLiquid(scene) ||
      stored.solver().fluid() != v1::Solver::dfsph || final_solver.fluid() != v1::Solver::dfsph)
    return false;
  NameSolver(v1::Solver::dfsph, scene);
  return true;
}

}  // namespace spindrift::wire
