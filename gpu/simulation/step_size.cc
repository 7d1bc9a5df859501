// Chooses the one step size that all partitions take.
#include <absl/strings/str_format.h>

#include "gpu/simulation/simulation.h"

namespace spindrift {

// A drop may go three times as far, but never through the range in which it would be seen.
double Simulation::MinSpeedFraction() const {
  const SolverSettings& solver = model_->solver;
  const bool frees_drops =
      solver.kind == SolverSettings::Kind::kDfsph && model_->HasLiquid() && !solids_ && !rigid_;
  return frees_drops ? Max(1.0 / 3, solver.cfl / kCellSpacings) : 1;
}

absl::StatusOr<double> Simulation::LongestSortedStep(double remaining) {
  const SolverSettings& solver = model_->solver;
  // Contacts, and wcsph's neighbours, are found once for the whole step.
  const double share = solver.kind == SolverSettings::Kind::kWcsph ? 0.6 : solids_ ? 0.75 : 1;
  const double travel = share * solver.cfl * model_->scale.spacing;
  const double shortest = model_->frame_seconds / kMaxStepsPerFrame;

  ASSIGN_OR_RETURN(LiquidSolver::Pace pace, liquid_->MeasurePace(MinSpeedFraction()));
  if (rigid_ && sorted_.count() > 0) {
    ASSIGN_OR_RETURN(const auto fastest, rigid_->Fastest());
    if (fastest.first > pace.top_speed) std::tie(pace.top_speed, pace.fastest_object) = fastest;
  }
  // The step in which speed · t + gravity · t² reaches the allowed travel.
  const double speed = top_speed_ = pace.top_speed;
  const double gravity = Length(model_->gravity);
  const double limit = 2 * travel / (speed + Sqrt(speed * speed + 4 * gravity * travel));
  if (sorted_.count() > 0 && !(limit >= shortest)) {
    if (MinSpeedFraction() != 1) {
      ASSIGN_OR_RETURN(pace, liquid_->MeasurePace(1));
    }
    return absl::OutOfRangeError(absl::StrFormat(
        "\"%s\" is unstable or too fast: at %.3g m/s under a gravity of %.3g m/s² it needs over "
        "%.0f steps a frame; %slower its velocity or the gravity, keep colliders from crushing it, "
        "or "
        "raise spacing or fps",
        model_->objects[pace.fastest_object].name, pace.top_speed, gravity, kMaxStepsPerFrame,
        solver.substeps > 0 ? "leave out solver.substeps, " : ""));
  }

  double longest = Min(limit, solver.max_step);
  // The solver's wish is only for accuracy, and is not allowed to stall the run.
  longest = Clamp(pace.longest_step, longest / 8, longest);
  longest = Min(longest, remaining);
  for (const Collider& collider : model_->colliders) {
    const double collider_speed = collider.TopSpeed(time_, time_ + longest);
    if (collider_speed * longest <= travel) continue;
    longest = travel / collider_speed;
    if (!(longest >= shortest)) {
      return absl::OutOfRangeError(
          absl::StrFormat("collider \"%s\" is too fast: at %.3g m/s it needs over %.0f steps a "
                          "frame; move its keys "
                          "apart in time, or raise spacing or fps",
                          collider.name(), collider_speed, kMaxStepsPerFrame));
    }
  }
  return longest;
}

absl::StatusOr<double> Simulation::ChooseStepEnd() {
  const double frame_end = TimeOfFrame(frame_index_ + 1);
  const double remaining = frame_end - time_;
  // Plain particles and rigid bodies are swept against the colliders, and so are safe at any speed.
  double longest = model_->solver.max_step;
  if (model_->HasSorted()) {
    ASSIGN_OR_RETURN(longest, LongestSortedStep(remaining));
  }
  if (rigid_) {
    ASSIGN_OR_RETURN(longest, rigid_->LongestStep(longest));
  }
  // Equal steps to the end of the frame, so that the last is no sliver.
  const int64_t steps = 1 + static_cast<int64_t>(remaining / longest * (1 - 1e-9));
  return steps == 1 ? frame_end : time_ + remaining / static_cast<double>(steps);
}

}  // namespace spindrift
