#include "gpu/simulation/simulation.h"

#include "gpu/flip/flip_solver.h"
#include "gpu/simulation/births.h"
#include "gpu/simulation/frame.h"
#include "gpu/simulation/stages.h"
#include "gpu/simulation/step.h"
#include "gpu/simulation/step_size.h"

namespace spindrift {
namespace {

std::vector<Device*> Borrow(const std::vector<std::unique_ptr<Device>>& devices) {
  std::vector<Device*> borrowed;
  borrowed.reserve(devices.size());
  for (const auto& device : devices) borrowed.push_back(device.get());
  return borrowed;
}

}  // namespace

Simulation::Simulation(std::shared_ptr<const Model> model, const State& state,
                       std::vector<std::unique_ptr<Device>> devices,
                       const Partitioning& partitioning, Communicator* communicator,
                       ReserveMemory reserve_memory)
    : first_model_(std::move(model)),
      model_(first_model_),
      owned_devices_(std::move(devices)),
      devices_(Borrow(owned_devices_)),
      transport_(devices_, communicator),
      sets_(*model_, state, devices_, partitioning, transport_),
      reserve_memory_(std::move(reserve_memory)),
      frame_index_(state.frame_index),
      steps_(state.steps),
      time_(TimeOfFrame(frame_index_)),
      loads_(transport_.rank_layout().ranks),
      has_fresh_seeds_(frame_index_ == State::kBeforeFirstFrame) {
  for (int32_t rank = 0; rank < std::ssize(loads_); ++rank) loads_[rank].rank = rank;
  world_.emplace(*model_, sets_, devices_, reserve_memory_, state.density_control);
}

void Simulation::ReplaceModel(std::shared_ptr<const Model> model) {
  const DensityControl control = density_control();
  // The old model stays alive in the argument until the old world is gone.
  model_.swap(model);
  sets_.bodies.Wake();
  world_.emplace(*model_, sets_, devices_, reserve_memory_, control);
  has_neighborhoods_ = false;
}

absl::Status Simulation::Recount() {
  RETURN_IF_ERROR(sets_.sorted.Recount());
  return sets_.plain.Recount(transport_);
}

absl::Status Simulation::Prepare() {
  if (std::exchange(has_fresh_seeds_, false)) RETURN_IF_ERROR(InitializeSeeds(*world_, time_));
  RETURN_IF_ERROR(LayOutRigidBodies(*world_));
  if (std::exchange(has_neighborhoods_, true)) return absl::OkStatus();
  return UpdateNeighborhoods(*world_, time_);
}

absl::StatusOr<bool> Simulation::AdvanceFrame(absl::FunctionRef<bool()> after_step) {
  lap_ = {};
  RETURN_IF_ERROR(Prepare());
  World& world = *world_;
  const double frame_end = TimeOfFrame(frame_index_ + 1);
  if (time_ == TimeOfFrame(frame_index_)) {
    contacts_.clear();
    has_all_contacts_ = true;
    RETURN_IF_ERROR(ApplyFrameEdits(world, frame_index_, {time_, time_, steps_}));
  }
  while (time_ < frame_end) {
    if (steps_ == 0) RETURN_IF_ERROR(RelaxSeeds(world, time_));
    ASSIGN_OR_RETURN(const StepPlan plan, ChooseStep(world, time_, frame_end, steps_));
    RETURN_IF_ERROR(Step(world, plan, contacts_));
    time_ = plan.step.to;
    ++steps_;
    // No frame would show the contact events of the preroll.
    if (frame_index_ == State::kBeforeFirstFrame) contacts_.clear();
    if (time_ == frame_end) RETURN_IF_ERROR(FinishFrame(world, time_));
    ASSIGN_OR_RETURN(const bool continues, SyncRanks(after_step));
    if (!continues) break;
  }
  earlier_seconds_ += lap_.Seconds();
  if (time_ < frame_end) return false;
  ++frame_index_;
  return true;
}

absl::StatusOr<bool> Simulation::SyncRanks(absl::FunctionRef<bool()> after_step) {
  RankLoad own{.rank = transport_.rank_layout().rank,
               .particles = own_count(),
               .traffic = transport_.TakeTraffic()};
  const double seconds = std::exchange(earlier_seconds_, 0) + std::exchange(lap_, {}).Seconds();
  own.compute_seconds = Max(seconds - own.traffic.exchange_seconds - own.traffic.wait_seconds, 0.0);
  for (const Device* device : devices_) {
    own.held_bytes += device->bytes_held();
    own.spilled_bytes += device->bytes_spilled();
  }
  step_loads_.assign(1, own);
  RETURN_IF_ERROR(transport_.AllGather(step_loads_));
  for (const RankLoad& load : step_loads_) loads_[load.rank].Add(load);
  ASSIGN_OR_RETURN(const int64_t votes,
                   transport_.AllReduceSum(transport_.is_root() && after_step() ? 1 : 0));
  return votes > 0;
}

double Simulation::compression() const {
  return world_->flip ? world_->flip->compression() : world_->sph ? world_->sph->compression() : 0;
}

int64_t Simulation::pressure_iterations() const {
  return world_->flip ? world_->flip->iterations() : world_->sph ? world_->sph->iterations() : 0;
}

void Simulation::ClearLoads() {
  for (RankLoad& load : loads_) {
    load.compute_seconds = 0;
    load.traffic = {};
  }
}

int64_t Simulation::own_count() const {
  return sets_.sorted.own_count() + sets_.plain.own_count() +
         (transport_.is_root() ? sets_.bodies.count() : 0);
}

void Simulation::ForEachSet(absl::FunctionRef<void(ParticleSet&, bool)> visit) {
  for (Partition& part : sets_.sorted) visit(part.particles, true);
  for (auto& part : sets_.plain) visit(part.particles, false);
  visit(sets_.bodies.particles, false);
}

double Simulation::frame_progress() const {
  const double start = TimeOfFrame(frame_index_);
  return time_ > start ? (time_ - start) / (TimeOfFrame(frame_index_ + 1) - start) : 0;
}

double Simulation::TimeOfFrame(int64_t index) const {
  return index < 0 ? -model_->preroll_seconds : static_cast<double>(index) * model_->frame_seconds;
}

}  // namespace spindrift
