#include "gpu/simulation/step_size.h"

#include <tuple>

#include <absl/strings/str_format.h>

namespace spindrift {
namespace {

using Pace = SphSolver::Pace;

absl::StatusOr<Pace> MeasureSortedPace(World& world, bool is_exact) {
  if (world.sph) return world.sph->MeasurePace(is_exact);
  ASSIGN_OR_RETURN(const Peak fastest, world.mover.FindFastest());
  return Pace{Sqrt(fastest.size), fastest.whose, kFar};
}

// How far a sorted particle or a collider may travel in one step, in metres.
double MaxTravel(const Model& model) {
  const double fraction = model.solver.kind == SolverSettings::Kind::kWcsph ? kWcsphTravelFraction
                          : model.solids                                    ? kSolidTravelFraction
                                                                            : 1;
  return fraction * model.solver.cfl * model.scale.spacing;
}

absl::Status TooFast(World& world, Pace pace) {
  const Model& model = world.model;
  if (world.sph && !model.solids) {
    // Drops were counted below their true speed, which is the one that the user should read.
    ASSIGN_OR_RETURN(pace, world.sph->MeasurePace(/*is_exact=*/true));
  }
  return absl::OutOfRangeError(absl::StrFormat(
      "\"%s\" is unstable or too fast: at %.3g m/s under a gravity of %.3g m/s² it needs over "
      "%.0f steps a frame; %slower its velocity or the gravity, keep colliders from crushing it, "
      "or raise spacing or fps",
      model.objects[pace.fastest_object].name, pace.top_speed, Length(model.gravity),
      kMaxStepsPerFrame, model.solver.substeps > 0 ? "leave out solver.substeps, " : ""));
}

// Shortens a step from `time` until no collider travels too far in it.
absl::StatusOr<double> LimitByColliders(const Model& model, double time, double longest) {
  const double travel = MaxTravel(model);
  for (const Collider& collider : model.colliders) {
    const double speed = collider.TopSpeed(time, time + longest);
    if (speed * longest <= travel) continue;
    longest = travel / speed;
    if (!(longest >= model.frame_seconds / kMaxStepsPerFrame)) {
      return absl::OutOfRangeError(
          absl::StrFormat("collider \"%s\" is too fast: at %.3g m/s it needs over %.0f steps a "
                          "frame; move its keys apart in time, or raise spacing or fps",
                          collider.name(), speed, kMaxStepsPerFrame));
    }
  }
  return longest;
}

// The longest step that the sorted particles allow, up to the step's present end. It also sets the
// step's `max_speed`.
absl::StatusOr<double> LimitBySorted(World& world, TimeStep& step) {
  const Model& model = world.model;
  const bool has_particles = world.sets.sorted.count() > 0;
  ASSIGN_OR_RETURN(Pace pace, MeasureSortedPace(world, /*is_exact=*/false));
  if (world.rigid && has_particles) {
    ASSIGN_OR_RETURN(const auto fastest, world.rigid->Fastest());
    if (fastest.first > pace.top_speed) std::tie(pace.top_speed, pace.fastest_object) = fastest;
  }
  const double speed = step.max_speed = pace.top_speed;

  // The time t at which speed · t + gravity · t² reaches the allowed travel.
  const double travel = MaxTravel(model);
  const double limit =
      2 * travel / (speed + Sqrt(speed * speed + 4 * Length(model.gravity) * travel));
  if (has_particles && !(limit >= model.frame_seconds / kMaxStepsPerFrame))
    return TooFast(world, pace);

  double longest = Min(limit, model.solver.max_step);
  longest = Clamp(pace.longest_step, longest / kMaxAccuracyShortening, longest);
  return LimitByColliders(model, step.from, Min(longest, step.seconds()));
}

}  // namespace

absl::StatusOr<TimeStep> ChooseStep(World& world, double time, double frame_end, int64_t number) {
  TimeStep step = {time, frame_end, number};
  // Plain particles and rigid bodies are swept against the colliders, and so are safe at any speed.
  double longest = world.model.solver.max_step;
  if (world.model.HasSorted()) {
    ASSIGN_OR_RETURN(longest, LimitBySorted(world, step));
  }
  if (world.rigid) {
    ASSIGN_OR_RETURN(longest, world.rigid->LongestStep(longest));
  }
  // The factor keeps rounding from adding a step where `longest` divides the rest exactly.
  const int64_t steps = 1 + static_cast<int64_t>(step.seconds() / longest * (1 - 1e-9));
  if (steps > 1) step.to = time + step.seconds() / static_cast<double>(steps);
  return step;
}

}  // namespace spindrift
