#include "client/job/job.h"

#include <cmath>
#include <thread>

#include <absl/strings/str_cat.h>
#include <absl/synchronization/notification.h>

#include "client/job/checkpoint_folder.h"
#include "client/job/stats.h"

namespace spindrift::client {
namespace {

// Calls `tick` on a thread of its own, ten times a second, while it lives.
class Ticker {
 public:
  explicit Ticker(std::function<void()> tick)
      : thread_([this, tick = std::move(tick)] {
          while (!done_.WaitForNotificationWithTimeout(absl::Milliseconds(100))) tick();
        }) {}
  ~Ticker() {
    done_.Notify();
    thread_.join();
  }

 private:
  absl::Notification done_;
  std::thread thread_;
};

// Takes a session's frames and checkpoints to disk.
class Delivery {
 public:
  Delivery(const Client& client, const v1::Session& session, Outputs& outputs,
           std::optional<CheckpointFolder>& checkpoints, const JobHooks& hooks)
      : client_(client),
        session_(session.id()),
        first_(session.first_frame()),
        last_(outputs.last_frame()),
        outputs_(outputs),
        checkpoints_(checkpoints),
        hooks_(hooks) {}

  const std::vector<v1::FrameHeader>& headers() const { return headers_; }

  absl::Status Run() {
    // A session that has failed already says why in its stream, after its good frames.
    if (last_ > first_) client_.Step(session_, last_ - first_).IgnoreError();
    const absl::Status streamed = StreamWhileWatching();
    if (!streamed.ok() && hooks_.should_stop()) return StopEarly();
    if (absl::IsAborted(streamed)) SaveNewestCheckpoint().IgnoreError();
    RETURN_IF_ERROR(streamed);
    return SaveNewestCheckpoint();
  }

 private:
  int32_t next_frame() const { return first_ + static_cast<int32_t>(headers_.size()); }

  std::unique_ptr<FrameStream> OpenStream(int32_t last) const {
    v1::StreamFramesRequest request;
    request.set_session(session_);
    request.set_first_frame(next_frame());
    request.set_last_frame(last);
    request.set_headers_only(outputs_.empty());
    request.mutable_particles_for()->Assign(outputs_.frames().begin(), outputs_.frames().end());
    return client_.Frames(request);
  }

  absl::Status StreamWhileWatching() {
    const std::unique_ptr<FrameStream> stream = OpenStream(last_);
    const Ticker watcher([&] {
      if (hooks_.should_stop()) {
        stream->Cancel();
      } else if (const absl::StatusOr<v1::Session> session = client_.Get(session_); session.ok()) {
        ReportProgress(session->position());
      }
    });
    return Drain(*stream);
  }

  absl::Status Drain(FrameStream& stream) {
    while (true) {
      ASSIGN_OR_RETURN(const std::optional<Frame> frame, stream.Next());
      if (!frame) return absl::OkStatus();
      const int32_t number = frame->header.frame();
      RETURN_IF_ERROR(outputs_.Write(*frame, hooks_.notify));
      headers_.push_back(frame->header);
      if (frame->header.has_checkpoint()) RETURN_IF_ERROR(SaveNewestCheckpoint());
      RETURN_IF_ERROR(client_.Release(session_, number));
      ReportProgress(number);
    }
  }

  absl::Status StopEarly() {
    ASSIGN_OR_RETURN(const v1::Session paused, client_.Pause(session_));
    if (!paused.has_latest_frame()) return absl::CancelledError("stopped before the first frame");
    RETURN_IF_ERROR(Drain(*OpenStream(paused.latest_frame())));
    RETURN_IF_ERROR(SaveNewestCheckpoint());
    return absl::CancelledError(absl::StrCat(
        "stopped after frame ", paused.latest_frame(),
        checkpoints_ ? "; its checkpoint is saved, and the same command resumes from it"
                     : "; with --checkpoint DIR, a stopped run can be resumed"));
  }

  absl::Status SaveNewestCheckpoint() {
    if (!checkpoints_ || headers_.empty()) return absl::OkStatus();
    return checkpoints_->Save(client_, session_, headers_.back().frame(), outputs_);
  }

  void ReportProgress(double position) const {
    const double fraction = std::clamp((position - first_) / std::max(last_ - first_, 1), 0.0, 1.0);
    hooks_.progress(
        {fraction, std::clamp(static_cast<int32_t>(std::ceil(position)), first_, last_), last_});
  }

  const Client& client_;
  const std::string session_;
  const int32_t first_, last_;
  Outputs& outputs_;
  std::optional<CheckpointFolder>& checkpoints_;
  const JobHooks& hooks_;
  std::vector<v1::FrameHeader> headers_;
};

}  // namespace

absl::StatusOr<std::vector<v1::FrameHeader>> RunJob(const JobSpec& spec, const JobHooks& hooks) {
  ASSIGN_OR_RETURN(const SceneFile scene, SceneFile::Load(spec.scene_path, spec.overrides));
  ASSIGN_OR_RETURN(Outputs outputs, Outputs::Plan(scene.scene(), spec.out_patterns, spec.frames));
  ASSIGN_OR_RETURN(const Connection connection, Connection::Open(spec.server));
  const Client& client = connection.client;

  std::optional<CheckpointFolder> checkpoints;
  std::vector<std::string> resume_from;
  if (!spec.checkpoint_folder.empty()) {
    ASSIGN_OR_RETURN(checkpoints, CheckpointFolder::Open(spec.checkpoint_folder));
    ASSIGN_OR_RETURN(resume_from,
                     checkpoints->UploadBest(client, scene.scene(), outputs, hooks.notify));
  }
  ASSIGN_OR_RETURN(const v1::Session session, client.Create(scene, spec.options, resume_from));
  const SessionOwner owner(client, session.id());
  RETURN_IF_ERROR(outputs.CheckWritable());
  if (!spec.stats_path.empty()) RETURN_IF_ERROR(wire::AtomicFile::Create(spec.stats_path).status());

  Delivery delivery(client, session, outputs, checkpoints, hooks);
  absl::Status outcome = delivery.Run();
  if (!spec.stats_path.empty()) {
    // Also after a failure, when they are most wanted.
    const v1::Session latest = client.Get(session.id()).value_or(session);
    outcome.Update(
        wire::WriteFile(spec.stats_path, StatsJson(client.info(), latest, delivery.headers())));
  }
  RETURN_IF_ERROR(outcome);
  return delivery.headers();
}

}  // namespace spindrift::client
