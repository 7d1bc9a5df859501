#include "gpu/simulation/body_steps.h"

#include "gpu/flip/flip_solver.h"
#include "gpu/model/tuning/grid.h"
#include "gpu/model/tuning/rigid.h"
#include "gpu/simulation/deaths.h"
#include "gpu/simulation/stages.h"
#include "gpu/simulation/step_size.h"
#include "gpu/simulation/substeps.h"

namespace spindrift {
namespace {

absl::Status StepBodies(World& world, const TimeStep& step) {
  const Model& model = world.model;
  PlaceCollidersAndFields(world, step);
  world.sets.bodies.particles.Copy(model.core.velocity, model.rigid->start_velocity);
  if (ForceFields& fields = world.effects.value().fields; !fields.empty()) {
    fields.Apply(world.sets.bodies.span(), step);
    RETURN_IF_ERROR(RemoveDead(world));
  }
  RETURN_IF_ERROR(BeginRigidStep(world, step));
  RETURN_IF_ERROR(RunBodySubsteps(world, step));
  RETURN_IF_ERROR(MoveRigidBodies(world));
  return LayOutRigidBodies(world);
}

}  // namespace

absl::StatusOr<bool> AreBodiesApart(World& world, double seconds) {
  const Model& model = world.model;
  // The SPH solvers' steps are as short as any that bodies need. A flock steers all its members at
  // once.
  if (!world.flip ||
      std::ranges::any_of(model.effects.value().fields,
                          [](const Animated<Field>& field) { return field.effect.is_flock; }))
    return false;
  const LiquidMotion& motion = world.flip->motion();
  const double travel =
      (Max(motion.top_speed, motion.solid_speed) + 2 * Length(model.gravity) * seconds) * seconds;
  ASSIGN_OR_RETURN(
      const RigidSolver::NearBodies near,
      world.rigid.value().FindNear(
          Padded(motion.all_bounds, travel + kGridCornerRange * model.scale.cell()), seconds));
  return near.count == 0;
}

absl::Status StepBodiesApart(World& world, const TimeStep& step) {
  RigidSolver& rigid = world.rigid.value();
  for (double time = step.from; time < step.to;) {
    ASSIGN_OR_RETURN(const double longest, rigid.LongestStep(kRigidStepSeconds));
    const TimeStep own = FirstOfEqualSteps({time, step.to, step.number}, longest);
    RETURN_IF_ERROR(StepBodies(world, own));
    time = own.to;
  }
  rigid.SitOut();
  return absl::OkStatus();
}

}  // namespace spindrift
