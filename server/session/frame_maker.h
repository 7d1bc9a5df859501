// Brings a session's simulation to the frames of its take, forwards or back. The stepping thread's
// own.
#pragma once

#include <functional>
#include <memory>

#include "gpu/simulation/simulation.h"
#include "server/session/snapshot.h"
#include "server/storage/frame_log.h"

namespace spindrift::server {

class FrameMaker {
 public:
  // What it takes to start again.
  struct Supplies {
    // At the log's first frame after a resume, and otherwise before it.
    std::function<absl::StatusOr<State>()> first_state;
    std::function<absl::StatusOr<std::vector<std::unique_ptr<Device>>>()> open_devices;
    int partitions;
    MakeRoom make_room;
  };

  FrameMaker(std::shared_ptr<const Take> take, Supplies supplies, std::shared_ptr<FrameLog> log)
      : take_(std::move(take)), supplies_(std::move(supplies)), log_(std::move(log)) {}

  // Null until it starts, and after Stop.
  Simulation* simulation() const { return simulation_.get(); }
  bool is_at_frame() const { return simulation_ && !part_way_; }
  // How far it is to `frame` from the one before, from 0 to 1.
  double ProgressTo(int32_t frame) const;

  // Stops if it has stepped beyond `differs_from`, where the takes part.
  void Retake(std::shared_ptr<const Take> take, std::optional<int32_t> differs_from);
  // Frees the devices' memory.
  void Stop() { simulation_.reset(); }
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
  absl::Status StartAt(const State& state);

  std::shared_ptr<const Take> take_;
  const Supplies supplies_;
  const std::shared_ptr<FrameLog> log_;

  std::shared_ptr<const Model> model_;
  std::unique_ptr<Simulation> simulation_;
  int32_t reached_ = 0;
  bool part_way_ = false;
  // What has gone into the frame in hand, across pauses.
  v1::FrameHeader effort_;
};

}  // namespace spindrift::server
