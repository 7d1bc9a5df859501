// A model and its state, advancing frame by frame on some devices. One thread at a time may call
// it.
//
// Several ranks may each have one, and so share the work. They then make the same calls in the same
// order, but for those that are const.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <absl/functional/function_ref.h>

#include "gpu/device/stopwatch.h"
#include "gpu/model/state.h"
#include "gpu/simulation/rank_load.h"
#include "gpu/simulation/world.h"

namespace spindrift {

class Simulation {
 public:
  // Takes a snapshot's particles, `most` or fewer at a time. Frames show the first `shown` of each
  // lot.
  struct Outlet {
    int32_t most;
    absl::FunctionRef<absl::Status(const HostParticles&, int64_t shown)> take;
  };

  // `communicator` is null for a rank that is alone, and must outlive this. Otherwise `state` has
  // this rank's hand of the particles, and all of those that are on every rank; see seeding.h.
  Simulation(
      std::shared_ptr<const Model> model, const State& state,
      std::vector<std::unique_ptr<Device>> devices, const Partitioning& partitioning,
      Communicator* communicator = nullptr,
      MakeRoom make_room = [](int64_t) { return absl::OkStatus(); });

  // Makes particle_count() right before the first frame.
  absl::Status Recount();

  // Steps to the next frame and returns true. The first rank's `after_step` may return false to
  // stop early; a later call carries on, to the same result. After an error, nothing but
  // destruction is safe.
  absl::StatusOr<bool> AdvanceFrame(absl::FunctionRef<bool()> after_step);

  // The state at the frame last reached, with output attributes. Each particle is in one rank's,
  // and the rigid bodies and the contacts are in the first's. Not for use part-way to the next.
  // With an outlet, all the particles but the rigid bodies go there, and count as coming after
  // them.
  absl::StatusOr<State> Snapshot(const Outlet* outlet = nullptr);

  // Goes on under another model, with the bits that a new simulation would give from this
  // state if it were revised too. Sleeping bodies wake. Only values may differ: not the scale, the
  // schema, or which objects there are. Not for use part-way to a frame.
  void Revise(std::shared_ptr<const Model> model);

  int64_t steps() const { return steps_; }
  // How far it is from the last frame to the next, from 0 to 1.
  double frame_progress() const;
  int64_t particle_count() const { return sets_.count(); }
  int64_t own_sorted_count() const { return sets_.sorted.own_count(); }
  int64_t ghost_count() const { return sets_.sorted.ghost_count(); }
  double imbalance() const { return sets_.sorted.imbalance(); }
  // By rank, for the steps since they were last cleared. For one rank alone to call.
  std::span<const RankLoad> loads() const { return loads_; }
  void ClearLoads();
  // Of those that this rank's last snapshot shows, in its order.
  const std::vector<int64_t>& partition_counts() const { return partition_counts_; }
  double compression() const { return world_->sph ? world_->sph->compression() : 0; }
  // Since the last revision.
  int64_t pressure_iterations() const { return world_->sph ? world_->sph->iterations() : 0; }
  std::span<Device* const> devices() const { return devices_; }
  // For an Inspector.
  const Model& model() const { return *model_; }
  void ForEachSet(absl::FunctionRef<void(ParticleSet&, bool is_sorted)> visit);

 private:
  DensityControl density_control() const {
    return world_->sph ? world_->sph->control() : DensityControl{};
  }
  // Works out what follows from the state, where a start or an edit has left that undone.
  absl::Status Prepare();
  // Between steps. Returns whether to go on.
  absl::StatusOr<bool> Confer(absl::FunctionRef<bool()> after_step);
  int64_t own_count() const;
  // Returns how many of them frames show.
  absl::StatusOr<int64_t> Pour(ParticleSet& set, const Outlet& outlet);
  double TimeOfFrame(int64_t index) const;

  // The particles keep to the first model's schema.
  std::shared_ptr<const Model> first_model_, model_;
  std::vector<std::unique_ptr<Device>> owned_devices_;
  std::vector<Device*> devices_;
  Transport transport_;
  PendingTally hash_{devices_};
  ParticleSets sets_;
  MakeRoom make_room_;
  // Always set. An edit replaces it.
  std::optional<World> world_;
  std::vector<ContactEvent> contacts_;
  // Whether those are all since the frame before.
  bool knows_contacts_ = false;

  int64_t frame_index_;
  int64_t steps_;
  double time_;
  std::vector<int64_t> partition_counts_;
  std::vector<RankLoad> loads_, step_loads_;
  // With the seconds before it, the time in AdvanceFrame that is in no load yet.
  Stopwatch lap_;
  double earlier_seconds_ = 0;
  bool has_fresh_seeds_;
  bool has_neighborhoods_ = false;
};

}  // namespace spindrift
