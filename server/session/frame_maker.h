// Brings a session's simulation to the frames of its take, forwards or back, on all its ranks. The
// stepping thread's own.
#pragma once

#include <functional>
#include <memory>

#include "gpu/simulation/simulation.h"
#include "server/cluster/crew.h"
#include "server/storage/frame_log.h"

namespace spindrift::server {

class FrameMaker {
 public:
  // Reads a state. Where `sift` is not null, the particles pass through it.
  using Source = std::function<absl::StatusOr<State>(const Sift* sift)>;

  // What it takes to start again.
  struct Supplies {
    // The state at the log's first frame, after a resume. Empty where it starts from the seeds.
    Source resumed_state;
    // As in effect, with the devices that it has now.
    std::function<v1::SessionOptions()> options;
    std::function<absl::StatusOr<std::vector<std::unique_ptr<Device>>>(const v1::SessionOptions&)>
        open_devices;
    MakeRoom make_room;
    // Empty for a session of one rank.
    std::function<std::unique_ptr<Crew>()> hire_crew;
  };

  FrameMaker(std::shared_ptr<const Take> take, Supplies supplies, std::shared_ptr<FrameLog> log)
      : take_(std::move(take)), supplies_(std::move(supplies)), log_(std::move(log)) {}
  ~FrameMaker() { GiveUp(absl::OkStatus()).IgnoreError(); }

  // Null until it starts, after Stop, and after GiveUp.
  Simulation* simulation() const { return simulation_.get(); }
  bool is_at_frame() const { return simulation_ && !part_way_; }
  bool HasReached(int32_t frame) const { return simulation_ && reached_ >= frame; }
  // How far it is to `frame` from the one before, from 0 to 1.
  double ProgressTo(int32_t frame) const;

  // Stops if it has stepped beyond `differs_from`, where the takes part.
  void Retake(std::shared_ptr<const Take> take, std::optional<int32_t> differs_from);
  // Frees the devices' memory.
  void Stop();
  // The same, where Reach or TakeSnapshot has failed or thrown. Returns the failure's real cause,
  // which may have been on another rank.
  absl::Status GiveUp(const absl::Status& cause);
  // At the first state.
  absl::Status Start();
  // Starts at the nearest state before `frame` that there is: `newest`, which may be null, a
  // saved one, or the first. The frames between are simulated again and not shown.
  absl::Status StartBefore(int32_t frame, const Snapshot* newest);

  // False where `go_on`, which is asked after each step, said no. A later call carries on.
  absl::StatusOr<bool> Reach(int32_t frame, absl::FunctionRef<bool()> go_on);
  // Of the frame just reached. Its header lacks what follows from the particles.
  absl::StatusOr<std::unique_ptr<Snapshot>> TakeSnapshot();

 private:
  // From the seeds, where `source` is empty.
  absl::Status StartFrom(const Source& source);
  absl::Status StartWithCrew(const Source& source);
  absl::Status StartAt(const State& state, const v1::SessionOptions& options);

  std::shared_ptr<const Take> take_;
  const Supplies supplies_;
  const std::shared_ptr<FrameLog> log_;

  // It outlasts a Stop, so that an edit does not have the other ranks compile the scene again.
  std::unique_ptr<Crew> crew_;
  std::shared_ptr<const Model> model_;
  std::unique_ptr<Simulation> simulation_;
  int32_t reached_ = 0;
  bool part_way_ = false;
  // What has gone into the frame in hand, across pauses.
  v1::FrameHeader effort_;
};

}  // namespace spindrift::server
