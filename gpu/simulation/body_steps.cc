#include "gpu/simulation/body_steps.h"

#include "gpu/coupling/grid_bodies.h"
#include "gpu/simulation/stages.h"
#include "gpu/simulation/substeps.h"

namespace spindrift {

absl::Status AdvanceSolids(World& world, const StepPlan& plan) {
  const TimeStep& step = plan.step;
  TimeStep own = FirstOfEqualSteps(step, plan.longest_body_step);
  if (own.to == step.to) {
    RETURN_IF_ERROR(RunSubsteps(world, step));
    return MoveRigidBodies(world);
  }
  RETURN_IF_ERROR(RunDeformableSubsteps(world, step));
  if (world.grid_bodies) world.grid_bodies->KeepStartPoses();
  RigidSolver& rigid = world.rigid.value();
  while (true) {
    world.PlaceColliders(own.from, own.to);
    RETURN_IF_ERROR(rigid.BeginInnerStep(own));
    RETURN_IF_ERROR(RunBodySubsteps(world, own));
    RETURN_IF_ERROR(MoveRigidBodies(world));
    if (own.to == step.to) break;
    RETURN_IF_ERROR(rigid.UpdateJoints());
    ASSIGN_OR_RETURN(const double longest, rigid.LongestStep(step.to - own.to));
    own = FirstOfEqualSteps({own.to, step.to, own.number + 1}, longest);
  }
  world.PlaceColliders(step.from, step.to);
  return absl::OkStatus();
}

}  // namespace spindrift
