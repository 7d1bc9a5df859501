#include "gpu/simulation/simulation.h"

namespace spindrift {
namespace {

std::vector<Device*> Borrow(const std::vector<std::unique_ptr<Device>>& devices) {
  std::vector<Device*> borrowed;
  borrowed.reserve(devices.size());
  for (const auto& device : devices) borrowed.push_back(device.get());
  return borrowed;
}

// Those of some objects and of one hand, among some particles. It copies only where there are
// others too.
class OneKind {
 public:
  template <class Picks>
  OneKind(const Model& model, const HostParticles& all, Picks picks, const Hand& hand = {})
      : all_(all) {
    const auto is_wanted = [&](int64_t i) {
      return std::invoke(picks, model.objects[all.Get(model.core.object, i)]) &&
             hand.Has(all.Get(model.core.id, i));
    };
    int64_t count = 0;
    for (int64_t i = 0; i < all.count; ++i) count += is_wanted(i) ? 1 : 0;
    if (count == all.count) return;
    some_.emplace().Resize(model.schema, count);
    for (const int plane : model.schema.StatePlanes()) {
      for (int64_t i = 0, next = 0; next < count; ++i) {
        if (is_wanted(i)) some_->planes[plane][next++] = all.planes[plane][i];
      }
    }
  }

  const HostParticles& particles() const { return some_ ? *some_ : all_; }

 private:
  const HostParticles& all_;
  std::optional<HostParticles> some_;
};

Schema SortedSchemaOf(const Model& model) {
  Schema schema = model.schema;
  if (model.solids) model.solids->RetireHostsFrom(schema);
  return schema;
}

}  // namespace

Simulation::Simulation(std::shared_ptr<const Model> model, const State& state,
                       std::vector<std::unique_ptr<Device>> devices,
                       const Partitioning& partitioning, Team* team, MakeRoom make_room)
    : first_model_(std::move(model)),
      model_(first_model_),
      owned_devices_(std::move(devices)),
      devices_(Borrow(owned_devices_)),
      transport_(devices_, team),
      sorted_schema_(SortedSchemaOf(*model_)),
      sorted_(sorted_schema_, model_->core,
              OneKind(*model_, state.particles, &Object::is_sorted, transport_.hand()).particles(),
              devices_, partitioning, transport_),
      plain_(*model_, OneKind(*model_, state.particles, &Object::plain).particles(), sorted_),
      bodies_(*model_, OneKind(*model_, state.particles, &Object::is_rigid_body).particles(),
              state.rigid, *devices_[0]),
      next_id_(state.next_id),
      make_room_(std::move(make_room)),
      pieces_(*model_, state.particles),
      frame_index_(state.frame_index),
      steps_(state.steps),
      time_(TimeOfFrame(frame_index_)),
      loads_(transport_.hand().ranks),
      has_fresh_seeds_(frame_index_ == State::kBeforeFirstFrame) {
  for (int32_t rank = 0; rank < std::ssize(loads_); ++rank) loads_[rank].rank = rank;
  SetUpSolvers(state.density_control);
}

void Simulation::Revise(std::shared_ptr<const Model> model) {
  const DensityControl control = liquid_->control();
  model_.swap(model);
  bodies_.Wake();
  SetUpSolvers(control);
  surveyed_ = false;
}

void Simulation::SetUpSolvers(const DensityControl& control) {
  colliders_.clear();
  for (Device* device : devices_) colliders_.emplace_back(*device, model_->colliders);
  liquid_.emplace(*model_, control, sorted_, devices_, colliders_);
  if (model_->solids) solids_.emplace(*model_, sorted_, pieces_, devices_, transport_, colliders_);
  if (model_->rigid) rigid_.emplace(*model_, bodies_, sorted_, devices_, transport_, colliders_[0]);
  if (model_->effects) {
    const auto mourn = [this] { return solids_ ? solids_->Mourn() : absl::OkStatus(); };
    effects_.emplace(
        *model_,
        Effects::Sets{sorted_, plain_, bodies_, pieces_, next_id_, make_room_, contacts_, mourn},
        devices_, colliders_);
    if (!model_->effects->whitewater.empty())
      whitewater_.emplace(*model_, sorted_, plain_, *effects_, devices_);
  }
}

absl::Status Simulation::Recount() {
  RETURN_IF_ERROR(sorted_.Recount());
  return plain_.Recount(transport_);
}

absl::Status Simulation::Prepare() {
  if (std::exchange(has_fresh_seeds_, false) && effects_)
    RETURN_IF_ERROR(effects_->GreetSeeds(time_));
  if (rigid_) RETURN_IF_ERROR(rigid_->Update());
  return surveyed_ ? absl::OkStatus() : Survey();
}

absl::StatusOr<bool> Simulation::AdvanceFrame(absl::FunctionRef<bool()> after_step) {
  lap_ = {};
  RETURN_IF_ERROR(Prepare());
  const double frame_end = TimeOfFrame(frame_index_ + 1);
  if (time_ == TimeOfFrame(frame_index_)) {
    contacts_.clear();
    knows_contacts_ = true;
    RETURN_IF_ERROR(OpenFrame());
  }
  while (time_ < frame_end) {
    if (steps_ == 0) {
      // Where the lattice meets a curved wall or another object, some seeds start crowded.
      RETURN_IF_ERROR(Settle(60));
      liquid_->dfsph().LearnFromSettling();
    }
    RETURN_IF_ERROR(Step());
    // No frame would show those of the preroll.
    if (frame_index_ == State::kBeforeFirstFrame) contacts_.clear();
    if (time_ == frame_end) {
      // A sudden impact can take a step past the limit; a frame should not show it.
      if (model_->solver.kind == SolverSettings::Kind::kDfsph) RETURN_IF_ERROR(Settle(16));
      RETURN_IF_ERROR(liquid_->CheckNotCrushed());
      RETURN_IF_ERROR(plain_.RemoveDead());
      if (solids_) RETURN_IF_ERROR(solids_->Save());
      if (rigid_) RETURN_IF_ERROR(rigid_->Save());
    }
    ASSIGN_OR_RETURN(const bool goes_on, Confer(after_step));
    if (!goes_on) break;
  }
  earlier_seconds_ += lap_.Seconds();
  if (time_ < frame_end) return false;
  ++frame_index_;
  return true;
}

absl::StatusOr<bool> Simulation::Confer(absl::FunctionRef<bool()> after_step) {
  RankLoad own{.rank = transport_.hand().rank,
               .particles = own_count(),
               .traffic = transport_.TakeTraffic()};
  const double seconds = std::exchange(earlier_seconds_, 0) + std::exchange(lap_, {}).Seconds();
  own.compute_seconds = Max(seconds - own.traffic.exchange_seconds - own.traffic.wait_seconds, 0.0);
  for (const Device* device : devices_) {
    own.held_bytes += device->bytes_held();
    own.spilled_bytes += device->bytes_spilled();
  }
  step_loads_.assign(1, own);
  RETURN_IF_ERROR(transport_.Gather(step_loads_));
  for (const RankLoad& load : step_loads_) loads_[load.rank].Add(load);
  ASSIGN_OR_RETURN(const int64_t votes,
                   transport_.Sum(transport_.is_first() && after_step() ? 1 : 0));
  return votes > 0;
}

void Simulation::ClearLoads() {
  for (RankLoad& load : loads_) {
    load.compute_seconds = 0;
    load.traffic = {};
  }
}

int64_t Simulation::own_count() const {
  return sorted_.own_count() + plain_.own_count() + (transport_.is_first() ? bodies_.count() : 0);
}

void Simulation::ForEachSet(absl::FunctionRef<void(ParticleSet&, bool)> visit) {
  for (Partition& part : sorted_) visit(part.particles, true);
  for (auto& part : plain_) visit(part.particles, false);
  visit(bodies_.particles, false);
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
