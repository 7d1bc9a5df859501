#include "gpu/rigid/constraints.h"

#include "gpu/model/tuning/rigid.h"
#include "gpu/model/tuning/step.h"
#include "gpu/rigid/body_kernels.h"
#include "gpu/rigid/contact_kernel.h"
#include "gpu/rigid/prepare_kernels.h"

namespace spindrift {
namespace {

// Estimates how many bodies high the scene is stacked at the start.
double StackLayersOf(const Model& model) {
  const RigidModel& rigid = *model.rigid;
  const Vec3d up = DirectionOr(-model.gravity, {});
  double low = kFar;
  double high = -kFar;
  double thickness = 0;
  for (const RigidSeed& seed : rigid.seeds) {
    low = Min(low, Dot(seed.placement.position, up));
    high = Max(high, Dot(seed.placement.position, up));
    thickness += 2 * rigid.library.shapes[seed.shape].inner_radius;
  }
  const auto count = static_cast<double>(rigid.seeds.size());
  return count == 0 ? 1 : Min(1 + (high - low) * count / thickness, count);
}

// A contact's spring is as stiff as the substep allows. Its compression, relative to a body's size,
// then grows with gravity · substep² / size, and with the ratio of the masses. A stack also buckles
// unless the stiffness grows with the cube of its height.
double LongestRigidSubstep(const Model& model) {
  if (model.solver.substeps > 0) return model.frame_seconds / model.solver.substeps;
  double smallest = kFar;
  double lightest = kFar;
  double heaviest = 0;
  for (const BodyShape& shape : model.rigid->library.shapes) {
    smallest =
        Min<double>(smallest, Max(shape.inner_radius, shape.outer_radius / kMaxSubstepAspectRatio));
    lightest = Min(lightest, shape.mass);
    heaviest = Max(heaviest, shape.mass);
  }
  const double fall_time =
      Sqrt(Min(smallest, kMaxSubstepBodySize) / Max(Length(model.gravity), kEarthGravity));
  const double layer_fraction =
      Clamp(kEasyStackLayers / StackLayersOf(model), kMinStackLayerFraction, 1.0);
  const double fraction = Clamp(Sqrt(kEasyMassRatio * lightest / heaviest), kMinSubstepFraction,
                                layer_fraction * Sqrt(layer_fraction));
  return Max(fall_time / kRigidSubstepsPerFallTime * fraction, kMinRigidSubstepSeconds);
}

template <class Kernel>
void SolveColours(Device& device, const char* label, const Colouring& colouring,
                  const Kernel& kernel) {
  const auto& starts = colouring.starts;
  for (int n = 0; n < Colouring::kColours; ++n) {
    const int colour = kernel.pass.is_reversed ? Colouring::kColours - 1 - n : n;
    device.Launch(label, {starts[colour], starts[colour + 1]}, kernel);
  }
  if (starts[Colouring::kColours] < starts.back())
    device.Launch("rigid.solve_uncoloured", {0, 1},
                  SolveOverflow<Kernel>{kernel, starts[Colouring::kColours], starts.back()});
}

}  // namespace

ConstraintSolver::ConstraintSolver(const Model& model, Device& device)
    : model_(model),
      device_(device),
      longest_substep_(LongestRigidSubstep(model)),
      activity_(device),
      contacts_(device),
      joints_(device),
      rows_(device) {
  for (const Object& object : model.objects)
    has_restitution_ = has_restitution_ || object.material.restitution > 0;
  for (const Collider& collider : model.colliders)
    has_restitution_ = has_restitution_ || collider.material().restitution > 0;
  for (const ContactRule& rule : model.rigid->contact_rules)
    has_restitution_ = has_restitution_ || rule.restitution.components > 0;
}

void ConstraintSolver::BuildGraph(std::span<const int32_t> sleep_states,
                                  std::span<const IslandEdge> pairs,
                                  std::span<const IslandEdge> joints) {
  graph_.Build(sleep_states, pairs, joints);
  activity_.Assign(graph_.activity());
  contacts_.Assign(graph_.contacts().constraints);
  joints_.Assign(graph_.joints().constraints);
  rows_.Reserve(graph_.contacts().constraints.size() * ContactRow<1>::kFields);
}

void ConstraintSolver::Prepare(const Step& step) {
  step_ = step;
  device_.Launch(
      "rigid.prepare", rows(),
      PrepareContacts{step.view, contacts_, step.manifolds,
                      static_cast<float>(step.reporter.seconds), substep(),
                      static_cast<float>(Max(Length(model_.gravity), kMinRestitutionGravity)),
                      rows_});
}

void ConstraintSolver::Substep(int number) {
  const float h = substep();
  const Softness softness =
      Softness::Of(kSoftConstraintFrequency / longest_substep_, kSoftConstraintDampingRatio, h);
  const SolverState& solver_state = step_.joints.solver_state;
  const Domain bodies = {0, step_.view.count};
  // The sweeps alternate in direction, because a fixed order would push a pile round in circles.
  const bool is_reversed = (step_.number * step_.substeps + number) % 2 != 0;
  const float elapsed = h * static_cast<float>(number);
  device_.Launch("rigid.accelerate", bodies,
                 IntegrateVelocities{step_.view.bodies, activity_, h, solver_state.velocities});
  Sweep({SolverPass::Kind::kWarmStart, h, elapsed, {}});
  for (int n = 0; n < Max(model_.solver.iterations, 1); ++n)
    Sweep({SolverPass::Kind::kSolve, h, elapsed, softness, is_reversed});
  device_.Launch("rigid.drift", bodies, IntegratePositions{step_.view, activity_, h, solver_state});
  Sweep({SolverPass::Kind::kRelax, h, elapsed + h, {}, !is_reversed});
}

void ConstraintSolver::Finish() {
  const BodyContactReporter& reporter = step_.reporter;
  device_.Launch(
      "rigid.remember", rows(),
      StoreContactForces{step_.view, contacts_, rows_, substep(), reporter, step_.manifolds});
  for (int n = 0; n < kRestitutionSweeps && has_restitution_; ++n)
    SolveColours(
        device_, "rigid.solve_contacts", graph_.contacts(),
        SolveContacts{
            rows_, step_.joints.solver_state, {SolverPass::Kind::kRestitution, substep(), 0, {}}});
  device_.Launch("rigid.break_joints", {0, graph_.joints().starts.back()},
                 BreakJoints{step_.joints, joints_, reporter.seconds,
                             reporter.from + reporter.seconds, reporter.sink});
}

void ConstraintSolver::Sweep(const SolverPass& pass) {
  SolveColours(device_, "rigid.solve_joints", graph_.joints(),
               SolveJoints{step_.joints, joints_, pass});
  SolveColours(device_, "rigid.solve_contacts", graph_.contacts(),
               SolveContacts{rows_, step_.joints.solver_state, pass});
}

}  // namespace spindrift
