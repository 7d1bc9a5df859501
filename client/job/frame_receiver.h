// Receives a session's frames, checkpoints and reports, and writes them to disk.
#pragma once

#include <atomic>
#include <optional>

#include <absl/synchronization/mutex.h>

#include "client/job/checkpoint_folder.h"
#include "client/job/job.h"

namespace spindrift::client {

class FrameReceiver {
 public:
  enum class Role {
    // The receiver steps the session, and releases each frame once it is written.
    kOwner,
    // The receiver steps the session for a viewer. It leaves the frames on the server, follows the
    // take through its edits and failures, and ends only when it is told to stop.
    kViewer,
    // The receiver changes nothing on the server.
    kReader
  };
  struct Options {
    Role role;
    int32_t first_frame, last_frame;
    CheckpointFolder* checkpoints = nullptr;
    // The viewer's URL, for kViewer.
    std::string viewer;
  };

  // The referenced objects must outlive the receiver.
  FrameReceiver(const Client& client, const v1::Session& session, const JobSpec& spec,
                Outputs& outputs, const JobHooks& hooks, Options options)
      : client_(client),
        session_(session.id()),
        draft_(session.draft()),
        first_kept_(session.first_kept_frame()),
        spec_(spec),
        role_(options.role),
        first_(options.first_frame),
        last_(options.last_frame),
        outputs_(outputs),
        checkpoints_(options.checkpoints),
        hooks_(hooks),
        viewer_(std::move(options.viewer)),
        is_viewing_(role_ == Role::kViewer) {}

  const std::vector<v1::FrameHeader>& headers() const { return headers_; }

  // Also writes the stats, the trace and a failure's capture.
  absl::Status Run(const v1::Scene& scene);

 private:
  int32_t next_frame() const { return first_ + static_cast<int32_t>(headers_.size()); }

  absl::Status Prepare(const v1::Scene& scene);
  absl::Status PrepareComparison();
  absl::Status CheckResumedFrame();
  absl::Status ReceiveFrames();
  absl::Status WriteReports() const;
  void SaveFailureCapture(const v1::Scene& scene) const;
  v1::StreamFramesRequest RequestFor(int32_t first, int32_t last) const;
  // These two run on the watcher thread.
  void Watch();
  void EnforceStopDeadline();
  void ReportSpilling(const v1::Session& session);
  absl::Status Drain(FrameStream& stream);
  absl::Status WriteFrame(const Frame& frame);
  // Fetches the edited scene, so that the files' origins name the scene that the frame came from.
  absl::Status CatchUpWithEdits(const v1::FrameHeader& header);
  // Runs after the last frame is written.
  absl::Status Finish();
  absl::Status StopEarly();
  absl::Status DrainBacklog(int32_t last);
  bool WasOutdated(const absl::Status& error, const v1::FrameHeader& header) const;
  // Drops this frame and those after it.
  void DiscardFrom(int32_t frame);
  absl::Status DiscardOutdated(const v1::Session& paused);
  absl::Status SaveNewestCheckpoint();
  absl::Status SaveCheckpoint(int32_t frame);
  // Returns text about resuming, to append to a message about that frame.
  std::string DescribeResume(int32_t frame);
  void ReportProgress(double position) const;

  const Client& client_;
  const std::string session_, draft_;
  // The first frame that the server had at the start.
  const int32_t first_kept_;
  const JobSpec& spec_;
  const Role role_;
  const int32_t first_, last_;
  Outputs& outputs_;
  CheckpointFolder* const checkpoints_;
  const JobHooks& hooks_;
  const std::string viewer_;
  const bool is_viewing_;
  std::vector<v1::FrameHeader> headers_;
  // See Outputs::FramesToCompare.
  std::optional<v1::FrameRange> compared_;
  // The revision of the scene that the outputs were last given.
  int64_t revision_ = 0;
  bool has_reported_spilling_ = false;
  // Whether the server still has the newest written frame, and how long that frame took to write.
  bool server_has_newest_ = false;
  absl::Duration write_time_;

  // When the current meshing call began, in Unix nanoseconds, or INT64_MAX if none is running.
  std::atomic<int64_t> meshing_since_ = INT64_MAX;

  // Only the watcher thread uses these.
  std::string last_error_, last_wait_;
  int ticks_waited_ = 0;
  std::optional<absl::Time> stopped_at_;

  // This also guards `checkpoints_` while the watcher thread runs.
  absl::Mutex mutex_;
  std::optional<int32_t> frame_being_written_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace spindrift::client
