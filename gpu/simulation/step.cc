// One step, as a list of stages.
#include "gpu/simulation/simulation.h"

namespace spindrift {

absl::Status Simulation::Step() {
  ASSIGN_OR_RETURN(const double end, ChooseStepEnd());
  const double seconds = end - time_;
  PlaceColliders(time_, end);
  KeepStartVelocities();
  if (effects_) effects_->Begin({time_, end, steps_});
  if (whitewater_) RETURN_IF_ERROR(whitewater_->Step({time_, end, steps_}));
  if (effects_) RETURN_IF_ERROR(effects_->SteerFlocks());
  if (effects_ && (model_->HasSorted() || rigid_)) RETURN_IF_ERROR(effects_->PushSorted());
  if (rigid_ && effects_)
    RETURN_IF_ERROR(rigid_->Open(time_, end, steps_, effects_->MachineOfBodies()));

  if (model_->HasSorted()) {
    if (model_->HasLiquid()) {
      if (solids_) solids_->AssumeSupport(seconds);
      RETURN_IF_ERROR(liquid_->ApplyForces(seconds));
      RETURN_IF_ERROR(liquid_->SolvePressure(seconds));
    }
    if (effects_) effects_->TouchSorted();
    // The substeps: predict under the contacts, project the constraints, finalise.
    if (solids_)
      RETURN_IF_ERROR(solids_->Advance(time_, end, top_speed_,
                                       rigid_ && rigid_->meets_particles() ? &*rigid_ : nullptr));
    RETURN_IF_ERROR(liquid_->Move(seconds));
  }
  // Every rank has the same bodies, and so the same events of theirs.
  std::vector<ContactEvent> repeats;
  if (rigid_) RETURN_IF_ERROR(rigid_->Advance(transport_.is_first() ? contacts_ : repeats));
  // Plain particles fly; then come births, attribute rules and deaths.
  if (effects_) RETURN_IF_ERROR(effects_->Advance());
  if (rigid_) RETURN_IF_ERROR(rigid_->Update());
  time_ = end;
  ++steps_;

  RETURN_IF_ERROR(Survey());
  if (model_->solver.kind == SolverSettings::Kind::kDfsph) liquid_->dfsph().LearnFromStep(seconds);
  return absl::OkStatus();
}

void Simulation::KeepStartVelocities() {
  if (model_->rigid) bodies_.particles.Copy(model_->core.velocity, model_->rigid->start_velocity);
  if (!model_->step) return;
  for (Partition& part : sorted_)
    part.particles.Copy(model_->core.velocity, model_->step->start_velocity);
}

// All that follows from the state alone. It closes one step, so that a frame can show it, and opens
// the next; a resumed run starts with it, and so needs none of it stored.
absl::Status Simulation::Survey() {
  surveyed_ = true;
  if (!model_->HasSorted()) return absl::OkStatus();
  RETURN_IF_ERROR(sorted_.Migrate());
  RETURN_IF_ERROR(sorted_.FindNeighbors());
  RETURN_IF_ERROR(liquid_->CheckMove());
  int64_t solid_count = 0;
  if (solids_) {
    ASSIGN_OR_RETURN(solid_count, solids_->Survey(time_));
  }
  if (!model_->HasLiquid()) return absl::OkStatus();

  // The step's size is not known yet, so walls take their velocity from the next instant.
  PlaceColliders(time_, time_ + model_->frame_seconds * 0x1p-16);
  return liquid_->MeasureDensity(sorted_.count() - solid_count, MinSpeedFraction());
}

// Eases crowded particles apart, with time all but stopped, until the compression is within its
// limit. Velocities stay as they are. Solids would not feel it, so with them there is none.
absl::Status Simulation::Settle(int max_rounds) {
  const double instant = model_->FallTime() * 0x1p-16;
  Dfsph& dfsph = liquid_->dfsph();
  for (int round = 0; round < max_rounds && !solids_ && dfsph.IsOverLimit(); ++round) {
    RETURN_IF_ERROR(dfsph.SolveDensity(instant));
    PlaceColliders(time_, time_ + instant);
    RETURN_IF_ERROR(liquid_->Move(instant));
    RETURN_IF_ERROR(Survey());
  }
  return absl::OkStatus();
}

}  // namespace spindrift
