// One step, as a list of stages. This file alone knows their order. A stage that the scene has no
// use for returns at once.
#include "gpu/simulation/step.h"

#include "gpu/simulation/births.h"
#include "gpu/simulation/body_steps.h"
#include "gpu/simulation/deaths.h"
#include "gpu/simulation/stages.h"

namespace spindrift {

absl::Status Step(World& world, const StepPlan& plan, std::vector<ContactEvent>& events) {
  const TimeStep& step = plan.step;
  PlaceCollidersAndFields(world, step);
  SaveStartVelocities(world);

  // External forces.
  RETURN_IF_ERROR(EmitWhitewater(world, step));
  RETURN_IF_ERROR(AdvectWhitewater(world, step));
  RETURN_IF_ERROR(SteerFlocks(world, step));
  RETURN_IF_ERROR(ApplyFields(world, step));

  // The solvers.
  RETURN_IF_ERROR(BeginRigidStep(world, step));
  AssumeLiquidSupport(world, step);
  RETURN_IF_ERROR(ApplyLiquidForces(world, step));
  RETURN_IF_ERROR(SolveLiquidPressure(world, step));
  ReleaseWetBodies(world);
  RETURN_IF_ERROR(ImmerseThinSolids(world, step));
  ApplyColliderResponses(world, step);
  RETURN_IF_ERROR(AdvanceSolids(world, plan));

  // The final move.
  RETURN_IF_ERROR(SweepLiquidAgainstBodies(world));
  RETURN_IF_ERROR(MoveSortedParticles(world, step));
  MovePlainParticles(world, step);

  // Births and deaths.
  AgeParticles(world, step);
  RETURN_IF_ERROR(EmitParticles(world, step));
  RotatePlainParticles(world, step);
  KeepInPlane(world);
  RunUpdateRules(world, step);
  RETURN_IF_ERROR(CollectContactEvents(world, events));
  RETURN_IF_ERROR(RemoveDead(world));
  RETURN_IF_ERROR(CountPlainParticles(world));

  // What the next step starts from.
  RETURN_IF_ERROR(LayOutRigidBodies(world));
  RETURN_IF_ERROR(UpdateNeighborhoods(world, step.to));
  UpdateDensityControl(world, step);
  return absl::OkStatus();
}

}  // namespace spindrift
