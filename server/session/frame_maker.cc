#include "server/session/frame_maker.h"

#include "gpu/device/stopwatch.h"
#include "server/session/saved_states.h"

namespace spindrift::server {

double FrameMaker::ProgressTo(int32_t frame) const {
  if (!simulation_ || reached_ < frame - 1) return 0;
  return reached_ >= frame ? 1 : simulation_->frame_progress();
}

void FrameMaker::Retake(std::shared_ptr<const Take> take, std::optional<int32_t> differs_from) {
  take_ = std::move(take);
  if (differs_from && *differs_from < reached_ + (part_way_ ? 1 : 0)) Stop();
}

absl::Status FrameMaker::StartBefore(int32_t frame, const Snapshot* newest) {
  if (newest != nullptr && newest->header.frame() == frame - 1) return StartAt(newest->state);
  for (const SavedState& saved : FindSavedStates(*log_, take_->scene(), frame - 1)) {
    // One that cannot be read costs only time, since an earlier state gives the same frames.
    if (const absl::StatusOr<State> state = ReadState(saved, *take_); state.ok())
      return StartAt(*state);
  }
  return Start();
}

absl::Status FrameMaker::Start() {
  ASSIGN_OR_RETURN(const State state, supplies_.first_state());
  return StartAt(state);
}

absl::Status FrameMaker::StartAt(const State& state) {
  if (take_->base().effects) RETURN_IF_ERROR(supplies_.make_room(state.particles.count));
  ASSIGN_OR_RETURN(auto devices, supplies_.open_devices());
  reached_ = static_cast<int32_t>(take_->scene().start_frame() + state.frame_index);
  part_way_ = false;
  effort_.Clear();
  ASSIGN_OR_RETURN(model_, take_->ModelFor(reached_));
  simulation_ = std::make_unique<Simulation>(model_, state, std::move(devices),
                                             supplies_.partitions, supplies_.make_room);
  return absl::OkStatus();
}

absl::StatusOr<bool> FrameMaker::Reach(int32_t frame, absl::FunctionRef<bool()> go_on) {
  while (reached_ < frame) {
    const Stopwatch stopwatch;
    if (!std::exchange(part_way_, true)) {
      effort_.Clear();
      if (take_->HasEditsAt(reached_)) {
        ASSIGN_OR_RETURN(model_, take_->ModelFor(reached_ + 1));
        simulation_->Revise(model_);
      }
    }
    const int64_t steps = simulation_->steps();
    const int64_t iterations = simulation_->pressure_iterations();
    ASSIGN_OR_RETURN(const bool arrived, simulation_->AdvanceFrame(go_on));
    effort_.set_seconds(effort_.seconds() + stopwatch.Seconds());
    effort_.set_steps(effort_.steps() + simulation_->steps() - steps);
    effort_.set_pressure_iterations(effort_.pressure_iterations() +
                                    simulation_->pressure_iterations() - iterations);
    if (!arrived) return false;
    part_way_ = false;
    ++reached_;
  }
  return true;
}

absl::StatusOr<std::unique_ptr<Snapshot>> FrameMaker::TakeSnapshot() {
  ASSIGN_OR_RETURN(State state, simulation_->Snapshot());
  auto snapshot = std::make_unique<Snapshot>(Snapshot{take_, model_, std::move(state), effort_});
  v1::FrameHeader& header = snapshot->header;
  header.set_frame(reached_);
  header.set_revision(take_->revision());
  header.set_compression(simulation_->compression());
  for (const int64_t count : simulation_->partition_counts()) header.add_partition_particles(count);
  return snapshot;
}

}  // namespace spindrift::server
