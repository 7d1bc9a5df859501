// Takes a session's frames and checkpoints to disk.
#pragma once

#include <optional>

#include "client/job/checkpoint_folder.h"
#include "client/job/job.h"

namespace spindrift::client {

class Delivery {
 public:
  // One that `stays` is for a viewer: it leaves the frames on the server, follows the take through
  // its edits and failures, and ends only when told to stop.
  Delivery(const Client& client, const v1::Session& session, Outputs& outputs,
           std::optional<CheckpointFolder>& checkpoints, const JobHooks& hooks, bool stays)
      : client_(client),
        session_(session.id()),
        first_(session.first_frame()),
        last_(outputs.last_frame()),
        outputs_(outputs),
        checkpoints_(checkpoints),
        hooks_(hooks),
        stays_(stays) {}

  const std::vector<v1::FrameHeader>& headers() const { return headers_; }

  absl::Status Run();

 private:
  int32_t next_frame() const { return first_ + static_cast<int32_t>(headers_.size()); }

  v1::StreamFramesRequest RequestFor(int32_t first, int32_t last) const;
  absl::Status StreamWhileWatching();
  absl::Status Drain(FrameStream& stream);
  absl::Status StopEarly();
  // Drops this frame and those after it.
  void DiscardFrom(int32_t frame);
  absl::Status DiscardOutdated(const v1::Session& paused);
  absl::Status SaveNewestCheckpoint();
  void ReportProgress(double position) const;

  const Client& client_;
  const std::string session_;
  const int32_t first_, last_;
  Outputs& outputs_;
  std::optional<CheckpointFolder>& checkpoints_;
  const JobHooks& hooks_;
  const bool stays_;
  std::vector<v1::FrameHeader> headers_;
};

}  // namespace spindrift::client
