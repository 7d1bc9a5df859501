// Takes a session's frames, checkpoints and reports to disk.
#pragma once

#include <optional>

#include "client/job/checkpoint_folder.h"
#include "client/job/job.h"

namespace spindrift::client {

class Delivery {
 public:
  enum class Role {
    // It steps the session, and releases each frame once that is written.
    kOwns,
    // It steps it for a viewer: it leaves the frames on the server, follows the take through its
    // edits and failures, and ends only when told to stop.
    kShows,
    // It changes nothing on the server.
    kReads
  };
  struct Order {
    Role role;
    int32_t first_frame, last_frame;
    CheckpointFolder* checkpoints = nullptr;
    // The viewer's URL, for kShows.
    std::string viewer;
  };

  // The references must outlive it.
  Delivery(const Client& client, const v1::Session& session, const JobSpec& spec, Outputs& outputs,
           const JobHooks& hooks, Order order)
      : client_(client),
        session_(session.id()),
        draft_(session.draft()),
        spec_(spec),
        role_(order.role),
        first_(order.first_frame),
        last_(order.last_frame),
        outputs_(outputs),
        checkpoints_(order.checkpoints),
        hooks_(hooks),
        viewer_(std::move(order.viewer)),
        stays_(role_ == Role::kShows) {}

  const std::vector<v1::FrameHeader>& headers() const { return headers_; }

  // Also writes the stats, the trace and a failure's capture.
  absl::Status Run(const v1::Scene& scene);

 private:
  int32_t next_frame() const { return first_ + static_cast<int32_t>(headers_.size()); }

  absl::Status Prepare(const v1::Scene& scene);
  absl::Status Deliver();
  absl::Status WriteReports() const;
  void KeepCapture(const v1::Scene& scene) const;
  v1::StreamFramesRequest RequestFor(int32_t first, int32_t last) const;
  absl::Status StreamWhileWatching();
  void TellOfSpilling(const v1::Session& session);
  absl::Status Drain(FrameStream& stream);
  absl::Status StopEarly();
  bool WasOutdated(const absl::Status& error, const v1::FrameHeader& header) const;
  // Drops this frame and those after it.
  void DiscardFrom(int32_t frame);
  absl::Status DiscardOutdated(const v1::Session& paused);
  absl::Status SaveNewestCheckpoint();
  void ReportProgress(double position) const;

  const Client& client_;
  const std::string session_, draft_;
  const JobSpec& spec_;
  const Role role_;
  const int32_t first_, last_;
  Outputs& outputs_;
  CheckpointFolder* const checkpoints_;
  const JobHooks& hooks_;
  const std::string viewer_;
  const bool stays_;
  std::vector<v1::FrameHeader> headers_;
  bool has_told_of_spilling_ = false;
};

}  // namespace spindrift::client
