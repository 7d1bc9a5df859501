#include "server/session/frame_maker.h"

#include "gpu/device/stopwatch.h"
#include "gpu/model/seeding.h"
#include "server/session/saved_states.h"

namespace spindrift::server {
namespace {

// On the cpu, two snapshots would be over a third of a liquid's memory, and it steps slowly enough
// to hide a trip through a file. Plain particles and GPUs do not.
bool IsWorthStoring(const Simulation& simulation) {
  constexpr int64_t kMaxHeld = 250'000;
  return simulation.devices()[0]->name() == "cpu" && simulation.own_sorted_count() > kMaxHeld;
}

}  // namespace

double FrameMaker::ProgressTo(int32_t frame) const {
  if (!simulation_ || reached_ < frame - 1) return 0;
  return reached_ >= frame ? 1 : simulation_->frame_progress();
}

void FrameMaker::Retake(std::shared_ptr<const Take> take, std::optional<int32_t> differs_from) {
  take_ = std::move(take);
  if (differs_from && *differs_from < reached_ + (part_way_ ? 1 : 0)) Stop();
}

void FrameMaker::Stop() {
  if (crew_ && simulation_ && !crew_->Stop().ok()) crew_.reset();
  simulation_.reset();
}

// The other ranks go first, since messages may be in flight to the simulation's memory.
absl::Status FrameMaker::GiveUp(const absl::Status& cause) {
  absl::Status real = crew_ ? crew_->GiveUp(cause) : cause;
  simulation_.reset();
  crew_.reset();
  return real;
}

absl::Status FrameMaker::StartBefore(int32_t frame, const Snapshot* newest) {
  if (newest != nullptr && newest->header.frame() == frame - 1) {
    if (!newest->stored) return StartAt(newest->state, supplies_.options());
    return StartFrom([&](const Sift* sift) { return newest->Sifted(sift); });
  }
  for (const SavedState& saved : FindSavedStates(*log_, take_->scene(), frame - 1)) {
    bool is_read = false;
    absl::Status started = StartFrom([&](const Sift* sift) {
      absl::StatusOr<State> state = ReadState(saved, *take_, sift);
      is_read = state.ok();
      return state;
    });
    // One that cannot be read costs only time, since an earlier state gives the same frames.
    if (is_read && !absl::IsDataLoss(started)) return started;
  }
  return Start();
}

absl::Status FrameMaker::Start() { return StartFrom(supplies_.resumed_state); }

absl::Status FrameMaker::StartFrom(const Source& source) {
  if (supplies_.hire_crew) {
    const absl::Status started = StartWithCrew(source);
    return started.ok() ? started : GiveUp(started);
  }
  ASSIGN_OR_RETURN(const State state, source ? source(nullptr) : Seed(take_->base()));
  return StartAt(state, supplies_.options());
}

absl::Status FrameMaker::StartWithCrew(const Source& source) {
  if (!crew_) crew_ = supplies_.hire_crew();
  RETURN_IF_ERROR(crew_->Share(take_));
  const v1::SessionOptions options = supplies_.options();
  if (!source) {
    RETURN_IF_ERROR(crew_->Start(options, nullptr));
    return StartAt(Seed(take_->base(), {0, crew_->team().size()}), options);
  }
  const auto deal = [&](HostParticles& particles) { return crew_->Deal(particles); };
  const Sift sift = deal;
  ASSIGN_OR_RETURN(const State state, source(&sift));
  RETURN_IF_ERROR(crew_->Start(options, &state));
  return StartAt(state, options);
}

absl::Status FrameMaker::StartAt(const State& state, const v1::SessionOptions& options) {
  if (take_->base().effects) RETURN_IF_ERROR(supplies_.make_room(state.particles.count));
  ASSIGN_OR_RETURN(auto devices, supplies_.open_devices(options));
  reached_ = static_cast<int32_t>(take_->scene().start_frame() + state.frame_index);
  part_way_ = false;
  effort_.Clear();
  ASSIGN_OR_RETURN(model_, take_->ModelFor(reached_));
  simulation_ = std::make_unique<Simulation>(
      model_, state, std::move(devices), Partitioning{options.partitions(), !options.fixed_cuts()},
      crew_ ? &crew_->team() : nullptr, supplies_.make_room);
  return simulation_->Recount();
}

absl::StatusOr<bool> FrameMaker::Reach(int32_t frame, absl::FunctionRef<bool()> go_on) {
  while (reached_ < frame) {
    const Stopwatch stopwatch;
    if (!part_way_) effort_.Clear();
    const bool revises = !std::exchange(part_way_, true) && take_->HasEditsAt(reached_);
    if (crew_) {
      if (revises) RETURN_IF_ERROR(crew_->Share(take_));
      RETURN_IF_ERROR(crew_->Advance(revises ? std::optional(reached_ + 1) : std::nullopt));
    }
    if (revises) {
      ASSIGN_OR_RETURN(model_, take_->ModelFor(reached_ + 1));
      simulation_->Revise(model_);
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
  const bool stores_own = IsWorthStoring(*simulation_);
  std::unique_ptr<StoredParticles> stored;
  if (stores_own || crew_) {
    ASSIGN_OR_RETURN(stored, StoredParticles::Create(log_->folder().path()));
  }
  const auto store = [&](const HostParticles& some, int64_t shown) {
    return stored->Add(some, shown);
  };
  const Simulation::Outlet outlet{static_cast<int32_t>(ParticlesPerChunk(*model_)), store};
  if (crew_) RETURN_IF_ERROR(crew_->AskForSnapshots());
  ASSIGN_OR_RETURN(State state, simulation_->Snapshot(stores_own ? &outlet : nullptr));
  auto snapshot = std::make_unique<Snapshot>(Snapshot{take_, model_, std::move(state), effort_});
  snapshot->may_use_threads = simulation_->devices()[0]->works_later();
  v1::FrameHeader& header = snapshot->header;
  header.set_frame(reached_);
  header.set_revision(take_->revision());
  header.set_compression(simulation_->compression());
  for (const int64_t count : simulation_->partition_counts()) header.add_partition_particles(count);
  if (crew_) RETURN_IF_ERROR(crew_->Collect(header, *stored));
  snapshot->stored = std::move(stored);
  return snapshot;
}

}  // namespace spindrift::server
