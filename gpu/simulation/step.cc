// One step, as a list of stages.
#include "gpu/simulation/simulation.h"

namespace spindrift {

absl::Status Simulation::Step() {
  SD_ASSIGN(const double end, ChooseStepEnd());
  const double seconds = end - time_;
  PlaceColliders(time_, end);
  if (effects_) effects_->Begin({time_, end, steps_});
  if (whitewater_) SD_TRY(whitewater_->Step({time_, end, steps_}));
  if (effects_) SD_TRY(effects_->SteerFlocks());

  if (model_->HasLiquid()) {
    if (effects_) SD_TRY(effects_->PushLiquid());
    SD_TRY(dfsph_->ApplyGravityAndViscosity(seconds));
    SD_TRY(dfsph_->SolveDivergence(seconds));
    SD_TRY(dfsph_->SolveDensity(seconds));
    if (effects_) SD_TRY(effects_->TouchLiquid());
    SD_TRY(dfsph_->Move(seconds));
  }
  // Plain particles fly; then come births, attribute rules and deaths.
  if (effects_) SD_TRY(effects_->Advance());
  time_ = end;
  ++steps_;

  SD_TRY(Survey());
  dfsph_->LearnFromStep(seconds);
  return absl::OkStatus();
}

// All that follows from the state alone. It closes one step, so that a frame can show it, and opens
// the next; a resumed run starts with it, and so needs none of it stored.
absl::Status Simulation::Survey() {
  surveyed_ = true;
  if (!model_->HasLiquid()) return absl::OkStatus();
  SD_TRY(liquid_.Migrate());
  SD_TRY(liquid_.FindNeighbors());

  // The step's size is not known yet, so walls take their velocity from the next instant.
  PlaceColliders(time_, time_ + model_->frame_seconds * 0x1p-16);
  return dfsph_->MeasureDensity();
}

// Eases crowded particles apart, with time all but stopped, until the compression is within its
// limit. Velocities stay as they are.
absl::Status Simulation::Settle(int most_rounds) {
  const double instant = model_->FallTime() * 0x1p-16;
  for (int round = 0; round < most_rounds && dfsph_->IsOverLimit(); ++round) {
    SD_TRY(dfsph_->SolveDensity(instant));
    PlaceColliders(time_, time_ + instant);
    SD_TRY(dfsph_->Move(instant));
    SD_TRY(Survey());
  }
  return absl::OkStatus();
}

}  // namespace spindrift
