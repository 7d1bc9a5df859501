#include "gpu/simulation/step_size.h"

#include <absl/strings/str_format.h>

#include "gpu/flip/flip_solver.h"
#include "gpu/model/tuning/grid.h"

namespace spindrift {
namespace {

using StepLimits = SphSolver::StepLimits;

absl::StatusOr<StepLimits> MeasureSortedLimits(World& world, bool is_exact) {
  if (world.sph) return world.sph->MeasureStepLimits(is_exact);
  ASSIGN_OR_RETURN(const Peak fastest, world.mover.FindFastest());
  return StepLimits{Sqrt(fastest.size), fastest.owner, kFar};
}

// How far a sorted particle or a collider may travel in one step, in metres.
double MaxTravel(const Model& model) {
  const double fraction = model.solver.kind == SolverSettings::Kind::kWcsph ? kWcsphTravelFraction
                          : model.solids                                    ? kSolidTravelFraction
                                                                            : 1;
  return fraction * model.solver.cfl * model.scale.spacing;
}

// The time t at which speed · t + gravity · t² reaches `travel`.
double TimeToTravel(const Model& model, double speed, double travel) {
  return 2 * travel / (speed + Sqrt(speed * speed + 4 * Length(model.gravity) * travel));
}

absl::Status TooFast(World& world, StepLimits limits) {
  const Model& model = world.model;
  if (world.sph && !model.solids) {
    // Drops were counted below their true speed, and the message should give the true one.
    ASSIGN_OR_RETURN(limits, world.sph->MeasureStepLimits(/*is_exact=*/true));
  }
  return absl::OutOfRangeError(absl::StrFormat(
      "\"%s\" is unstable or too fast: at %.3g m/s under a gravity of %.3g m/s² it needs over "
      "%.0f steps a frame; %slower its velocity or the gravity, keep colliders from crushing it, "
      "or raise spacing or fps",
      model.objects[limits.fastest_object].name, limits.max_speed, Length(model.gravity),
      kMaxStepsPerFrame, model.solver.substeps > 0 ? "leave out solver.substeps, " : ""));
}

// Whether a collider that travels no farther than `distance` from its pose at `time` can touch the
// box. A plane has no end, and a container is solid all round its shape, so those always can.
bool CanReach(const Collider& collider, double time, double seconds, double distance,
              const Bounds& near) {
  const Shape& shape = collider.shape();
  if (!shape.bounded() || collider.container()) return true;
  const Deformation* deformation = shape.deformation();
  const Bounds local = deformation != nullptr
                           ? deformation->Swept(deformation->SpanOf(time, time + seconds))
                           : shape.LocalBounds();
  const Affine to_world = shape.PoseAt(time).to_world;
  Bounds box;
  for (int corner = 0; corner < 8; ++corner) box.Include(to_world(local.Corner(corner)));
  return BoxesOverlap(Padded(box, distance), near);
}

// Shortens a step from `time` until no collider that can reach the box `near` in it goes farther
// than `travel` metres.
absl::StatusOr<double> LimitByColliders(const Model& model, const Bounds& near, double travel,
                                        double time, double max_seconds) {
  for (const Collider& collider : model.colliders) {
    const double speed = collider.MaxSpeed(time, time + max_seconds);
    if (speed * max_seconds <= travel ||
        !CanReach(collider, time, max_seconds, speed * max_seconds, near))
      continue;
    max_seconds = travel / speed;
    if (!(max_seconds >= model.frame_seconds / kMaxStepsPerFrame)) {
      return absl::OutOfRangeError(
          absl::StrFormat("collider \"%s\" is too fast: at %.3g m/s it needs over %.0f steps a "
                          "frame; move its keys apart in time, or raise spacing or fps",
                          collider.name(), speed, kMaxStepsPerFrame));
    }
  }
  return max_seconds;
}

// The box within which a body or a collider may meet the sorted particles in the next `seconds`.
// Measuring it takes a wait, so it is all of space where nothing that moves could be left out.
absl::StatusOr<Bounds> FindReachOfSorted(World& world, double time, double seconds) {
  const Model& model = world.model;
  const double travel = MaxTravel(model);
  const auto is_fast = [&](const Collider& collider) {
    return collider.MaxSpeed(time, time + seconds) * seconds > travel;
  };
  // Without particles, the step must still suit those that an emitter adds in it.
  if (world.sets.sorted.count() == 0 ||
      (!world.rigid && std::ranges::none_of(model.colliders, is_fast)))
    return Bounds{{-kFar, -kFar, -kFar}, {kFar, kFar, kFar}};
  ASSIGN_OR_RETURN(const Bounds bounds, world.mover.FindBounds());
  // A particle feels what is within a cell of it, and travels no more than a cell in a step.
  return Padded(bounds, 2 * model.scale.cell());
}

// The longest step that the sorted particles allow, up to the step's present end. It also sets the
// step's `max_speed`.
absl::StatusOr<double> LimitBySorted(World& world, TimeStep& step) {
  const Model& model = world.model;
  const bool has_particles = world.sets.sorted.count() > 0;
  ASSIGN_OR_RETURN(StepLimits limits, MeasureSortedLimits(world, /*is_exact=*/false));
  const double longest = Min(model.solver.max_step, step.seconds());
  ASSIGN_OR_RETURN(const Bounds near, FindReachOfSorted(world, step.from, longest));
  if (world.rigid && has_particles) {
    ASSIGN_OR_RETURN(const auto bodies, world.rigid->FindNear(near, longest));
    if (bodies.speed > limits.max_speed) {
      limits.max_speed = bodies.speed;
      limits.fastest_object = bodies.fastest;
    }
  }
  const double speed = step.max_speed = limits.max_speed;

  const double travel = MaxTravel(model);
  const double limit = TimeToTravel(model, speed, travel);
  if (has_particles && !(limit >= model.frame_seconds / kMaxStepsPerFrame))
    return TooFast(world, limits);

  double max_seconds = Min(limit, model.solver.max_step);
  max_seconds = Clamp(limits.max_step, max_seconds / kMaxAccuracyShortening, max_seconds);
  return LimitByColliders(model, near, travel, step.from, Min(max_seconds, step.seconds()));
}

// The same under flip. The bulk sets the step, with whatever can reach it. Solids, and the liquid
// beside those that it makes contacts with, travel no farther than they would under SPH.
absl::StatusOr<double> LimitByFlip(World& world, TimeStep& step) {
  const Model& model = world.model;
  const LiquidMotion& motion = world.flip->motion();
  const double spacing = model.scale.spacing;
  const double travel = model.solver.cfl * spacing;
  const double contact_travel =
      kSolidTravelFraction * Min(model.solver.cfl, kContactTravelSpacings) * spacing;
  double longest = Min(model.solver.max_step, step.seconds());
  const auto limit_by = [&](double speed, int32_t object, double distance) {
    const double limit = TimeToTravel(model, speed, distance);
    longest = Min(longest, limit);
    return limit >= model.frame_seconds / kMaxStepsPerFrame ? absl::OkStatus()
                                                            : TooFast(world, {speed, object});
  };
  RETURN_IF_ERROR(limit_by(motion.bulk_speed, motion.fastest_liquid, travel));
  if (const double far = kSprayTravelRatioAtGrid * travel; motion.top_speed * longest > far)
    longest =
        Clamp(world.flip->survey().LongestStepAtGrid(far), longest / kMaxSprayShortening, longest);
  // Other spray sets no limit, short of a speed that must be a mistake.
  RETURN_IF_ERROR(limit_by(
      motion.top_speed, motion.fastest_liquid,
      motion.has_contact_solids ? kMaxTravelAmongSolids * spacing : kMaxSprayTravel * spacing));
  if (model.solids) {
    RETURN_IF_ERROR(limit_by(motion.solid_speed, motion.fastest_solid, contact_travel));
    RETURN_IF_ERROR(limit_by(motion.contact_speed, motion.fastest_liquid, contact_travel));
  }
  if (motion.contact_speed > 0)
    longest = Min(longest, kFlipContactStepFallTimes * model.FallTime());
  step.max_speed = Max(motion.solid_speed, motion.contact_speed);
  const Bounds near = Padded(model.solids ? motion.all_bounds : motion.grid_bounds, travel);
  const double near_travel = model.solids ? contact_travel : travel;
  if (world.rigid) {
    ASSIGN_OR_RETURN(const auto bodies, world.rigid->FindNear(near, longest));
    if (bodies.speed > 0) RETURN_IF_ERROR(limit_by(bodies.speed, bodies.fastest, near_travel));
    step.max_speed = Max(step.max_speed, bodies.speed);
  }
  return LimitByColliders(model, near, near_travel, step.from, longest);
}

// Under flip, only the bodies that can reach the grid shorten the step, unless any can reach a
// solid. Solids and bodies share their substeps, and so the step is then `for_all`.
absl::StatusOr<double> LimitByNearBodies(World& world, double longest, double for_all) {
  const Model& model = world.model;
  const LiquidMotion& motion = world.flip->motion();
  RigidSolver& rigid = world.rigid.value();
  const auto reach_of = [&](const Bounds& bounds, double speed) {
    return Padded(bounds, (speed + 2 * Length(model.gravity) * longest) * longest +
                              kGridCornerRange * model.scale.cell());
  };
  if (model.solids) {
    ASSIGN_OR_RETURN(const auto near,
                     rigid.FindNear(reach_of(motion.solid_bounds, motion.solid_speed), longest));
    if (near.count > 0) return for_all;
  }
  return rigid.LongestStepNear(reach_of(motion.grid_bounds, motion.bulk_speed), longest);
}

}  // namespace

absl::Status CheckDrivenSpeed(World& world) {
  const Model& model = world.model;
  if (!model.flip.value().acceleration) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Peak fastest, world.mover.FindFastest());
  const double speed = Sqrt(fastest.size);
  return TimeToTravel(model, speed, model.solver.cfl * model.scale.spacing) >=
                 model.frame_seconds / kMaxStepsPerFrame
             ? absl::OkStatus()
             : TooFast(world, {speed, fastest.owner});
}

TimeStep FirstOfEqualSteps(TimeStep span, double max_seconds) {
  const int64_t steps =
      1 + static_cast<int64_t>(span.seconds() / max_seconds * (1 - kStepCountSlack));
  if (steps > 1) span.to = span.from + span.seconds() / static_cast<double>(steps);
  return span;
}

absl::StatusOr<StepPlan> ChooseStep(World& world, double time, double frame_end, int64_t number) {
  TimeStep step = {time, frame_end, number};
  // Plain particles and rigid bodies are swept against the colliders, and so are safe at any speed.
  double max_seconds = world.model.solver.max_step;
  if (world.model.HasSorted()) {
    ASSIGN_OR_RETURN(max_seconds,
                     world.flip ? LimitByFlip(world, step) : LimitBySorted(world, step));
  }
  double for_bodies = kFar;
  if (world.rigid) {
    ASSIGN_OR_RETURN(const double for_all, world.rigid->LongestStep(max_seconds));
    if (world.flip && for_all < max_seconds) {
      ASSIGN_OR_RETURN(max_seconds, LimitByNearBodies(world, max_seconds, for_all));
    } else {
      max_seconds = for_all;
    }
    if (for_all < max_seconds) for_bodies = for_all;
  }
  return StepPlan{FirstOfEqualSteps(step, max_seconds), for_bodies};
}

}  // namespace spindrift
