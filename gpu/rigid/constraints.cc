#include "gpu/rigid/constraints.h"

#include "gpu/rigid/body_kernels.h"
#include "gpu/rigid/contact_kernel.h"
#include "gpu/rigid/prepare_kernels.h"

namespace spindrift {
namespace {

// The height that the bodies start over, in bodies.
double LayersOf(const Model& model) {
  const RigidModel& rigid = *model.rigid;
  const Vec3d up = DirectionOr(-model.gravity, {});
  double low = kFar;
  double high = -kFar;
  double thickness = 0;
  for (const RigidSeed& seed : rigid.seeds) {
    low = Min(low, Dot(seed.placement.position, up));
    high = Max(high, Dot(seed.placement.position, up));
    thickness += 2 * rigid.library.forms[seed.form].inner;
  }
  const auto count = static_cast<double>(rigid.seeds.size());
  return count == 0 ? 1 : Min(1 + (high - low) * count / thickness, count);
}

// A contact's spring is as stiff as the substep allows. What it gives by, over a body's size, then
// grows with gravity · substep² / size, and with the ratio of the masses. A stack buckles unless
// the stiffness grows with the cube of its height.
double LongestRigidSubstep(const Model& model) {
  if (model.solver.substeps > 0) return model.frame_seconds / model.solver.substeps;
  double smallest = kFar;
  double lightest = kFar;
  double heaviest = 0;
  for (const BodyShape& form : model.rigid->library.forms) {
    // A plate or a rod is judged as a body of a tenth of its length, if that is more.
    smallest = Min<double>(smallest, Max(form.inner, form.reach / 10));
    lightest = Min(lightest, form.mass);
    heaviest = Max(heaviest, form.mass);
  }
  const double fall = Sqrt(Min(smallest, 0.5) / Max(Length(model.gravity), 9.81));
  const double squatness = Clamp(12 / LayersOf(model), 0.5, 1.0);
  return Max(fall / 54 * Clamp(Sqrt(4 * lightest / heaviest), 0.25, squatness * Sqrt(squatness)),
             1.0 / 4000);
}

template <class Kernel>
void SolveColours(Device& device, const char* label, const Colouring& colouring,
                  const Kernel& kernel) {
  const auto& starts = colouring.starts;
  for (int rotation = 0; rotation < Colouring::kColours; ++rotation) {
    const int colour = kernel.pass.is_backwards ? Colouring::kColours - 1 - rotation : rotation;
    device.Launch(label, {starts[colour], starts[colour + 1]}, kernel);
  }
  if (starts[Colouring::kColours] < starts.back())
    device.Launch("rigid.solve_uncoloured", {0, 1},
                  OneByOne<Kernel>{kernel, starts[Colouring::kColours], starts.back()});
}

}  // namespace

Constraints::Constraints(const Model& model, Device& device)
    : model_(model),
      device_(device),
      longest_substep_(LongestRigidSubstep(model)),
      activity_(device),
      contacts_(device),
      joints_(device),
      rows_(device) {
  for (const Object& object : model.objects) bounces_ = bounces_ || object.material.restitution > 0;
  for (const Collider& collider : model.colliders)
    bounces_ = bounces_ || collider.material().restitution > 0;
  for (const ContactRule& rule : model.rigid->contact_rules)
    bounces_ = bounces_ || rule.restitution.components > 0;
}

void Constraints::Arrange(std::span<const int32_t> sleep_states, std::span<const IslandEdge> pairs,
                          std::span<const IslandEdge> joints) {
  graph_.Build(sleep_states, pairs, joints);
  activity_.Assign(graph_.activity());
  contacts_.Assign(graph_.contacts().constraints);
  joints_.Assign(graph_.joints().constraints);
  rows_.Reserve(graph_.contacts().constraints.size() * ContactRow<1>::kFields);
}

void Constraints::Open(const Step& step) {
  step_ = step;
  device_.Launch("rigid.prepare", rows(),
                 PrepareContacts{step.view, contacts_, step.manifolds,
                                 static_cast<float>(step.reporter.seconds), substep(),
                                 static_cast<float>(Max(Length(model_.gravity), 0.1)), rows_});
}

void Constraints::Substep(int number) {
  // The spring's frequency in radians a substep, and its damping ratio. From about 1.6 on, the
  // modes that one sweep hardly reaches grow.
  constexpr double kFrequency = 1.3;
  constexpr double kDampingRatio = 5;
  const float h = substep();
  const Softness softness = Softness::Of(kFrequency / longest_substep_, kDampingRatio, h);
  const Progress& progress = step_.joints.progress;
  const Domain bodies = {0, step_.view.count};
  // Sweeps that all went one way would push a pile round in circles.
  const bool is_backwards = (step_.number * step_.substeps + number) % 2 != 0;
  const float elapsed = h * static_cast<float>(number);
  device_.Launch("rigid.accelerate", bodies,
                 AccelerateBodies{step_.view.bodies, activity_, h, progress.velocities});
  Sweep({Pass::Kind::kWarm, h, elapsed, {}});
  for (int n = 0; n < Max(model_.solver.iterations, 1); ++n)
    Sweep({Pass::Kind::kSolve, h, elapsed, softness, is_backwards});
  device_.Launch("rigid.drift", bodies, DriftBodies{step_.view, activity_, h, progress});
  Sweep({Pass::Kind::kRelax, h, elapsed + h, {}, !is_backwards});
}

void Constraints::Close() {
  const TouchReporter& reporter = step_.reporter;
  device_.Launch(
      "rigid.remember", rows(),
      RememberForces{step_.view, contacts_, rows_, substep(), reporter, step_.manifolds});
  // A face has several points, which one sweep would leave uneven.
  for (int n = 0; n < 4 && bounces_; ++n)
    SolveColours(
        device_, "rigid.solve_contacts", graph_.contacts(),
        SolveContacts{rows_, step_.joints.progress, {Pass::Kind::kBounce, substep(), 0, {}}});
  device_.Launch("rigid.break_joints", {0, graph_.joints().starts.back()},
                 BreakJoints{step_.joints, joints_, reporter.seconds,
                             reporter.from + reporter.seconds, reporter.sink});
}

void Constraints::Sweep(const Pass& pass) {
  SolveColours(device_, "rigid.solve_joints", graph_.joints(),
               SolveJoints{step_.joints, joints_, pass});
  SolveColours(device_, "rigid.solve_contacts", graph_.contacts(),
               SolveContacts{rows_, step_.joints.progress, pass});
}

}  // namespace spindrift
