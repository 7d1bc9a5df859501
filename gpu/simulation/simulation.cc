#include "gpu/simulation/simulation.h"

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
                       std::vector<std::unique_ptr<Device>> devices, int partitions)
    : first_model_(std::move(model)),
      model_(first_model_),
      owned_devices_(std::move(devices)),
      devices_(Borrow(owned_devices_)),
      transport_(MakeLocalTransport(devices_)),
      liquid_(model_->schema, model_->core, state.particles, devices_, partitions, *transport_),
      frame_index_(state.frame_index),
      steps_(state.steps),
      time_(TimeOfFrame(frame_index_)) {
  SetUpSolvers(state.density_control);
}

void Simulation::Revise(std::shared_ptr<const Model> model) {
  const DensityControl control = dfsph_->control();
  model_.swap(model);
  SetUpSolvers(control);
  surveyed_ = false;
}

void Simulation::SetUpSolvers(const DensityControl& control) {
  colliders_.clear();
  for (Device* device : devices_) colliders_.emplace_back(*device, model_->colliders);
  dfsph_.emplace(*model_, control, liquid_, devices_, colliders_);
}

absl::StatusOr<bool> Simulation::AdvanceFrame(absl::FunctionRef<bool()> after_step) {
  if (!surveyed_) SD_TRY(Survey());
  const double frame_end = TimeOfFrame(frame_index_ + 1);
  while (time_ < frame_end) {
    if (steps_ == 0) {
      // Where the lattice meets a curved wall or another object, some seeds start crowded.
      SD_TRY(Settle(60));
      dfsph_->LearnFromSettling();
    }
    SD_TRY(Step());
    if (time_ == frame_end) {
      // A sudden impact can take a step past the limit; a frame should not show it.
      SD_TRY(Settle(16));
      SD_TRY(dfsph_->CheckNotCrushed());
    }
    if (!after_step() && time_ < frame_end) return false;
  }
  ++frame_index_;
  return true;
}

absl::StatusOr<State> Simulation::Snapshot() {
  if (!surveyed_) SD_TRY(Survey());
  SD_ASSIGN(HostParticles particles, liquid_.Download());
  return State{frame_index_, steps_, dfsph_->control(), std::move(particles)};
}

double Simulation::frame_progress() const {
  const double start = TimeOfFrame(frame_index_);
  return time_ > start ? (time_ - start) / (TimeOfFrame(frame_index_ + 1) - start) : 0;
}

void Simulation::PlaceColliders(double from, double to) {
  for (DeviceColliders& colliders : colliders_) colliders.Place(from, to);
}

double Simulation::TimeOfFrame(int64_t index) const {
  return index < 0 ? -model_->preroll_seconds : static_cast<double>(index) * model_->frame_seconds;
}

}  // namespace spindrift
