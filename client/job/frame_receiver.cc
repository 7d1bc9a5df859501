#include "client/job/frame_receiver.h"

#include <cmath>
#include <thread>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <absl/synchronization/notification.h>
#include <absl/time/clock.h>

#include "client/job/capture_file.h"
#include "client/job/stats.h"
#include "client/output/file_content.h"
#include "client/text/byte_size.h"
#include "proto/rpc/protocol.h"

namespace spindrift::client {
namespace {

// After a stop request, these limit the time for writing the finished frames, and for the frame
// that is being written. They leave time to save a checkpoint within ten seconds.
constexpr absl::Duration kBacklogTime = absl::Seconds(3);
constexpr absl::Duration kLastFrameTime = absl::Seconds(5);
// Meshing runs on the server, whose work must stop within two seconds.
constexpr absl::Duration kLastMeshTime = absl::Seconds(1);
// The user is told what a session is waiting for only after a second, since most waits are shorter.
constexpr int kTicksBeforeWaitNotice = 10;

// Calls `tick` ten times a second on its own thread, until it is destroyed.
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

}  // namespace

absl::Status FrameReceiver::Run(const v1::Scene& scene) {
  RETURN_IF_ERROR(Prepare(scene));
  if (checkpoints_ != nullptr) RETURN_IF_ERROR(checkpoints_->InvalidateOverwrittenOutputs());
  hooks_.set_has_unsaved_work(role_ != Role::kReader);
  absl::Status outcome =
      first_ <= last_ || role_ != Role::kReader ? ReceiveFrames() : absl::OkStatus();
  if (absl::IsAborted(outcome)) SaveFailureCapture(scene);
  // A short run may have ended before the watcher thread first polled.
  if (outcome.ok()) ReportSpilling(client_.Get(session_).value_or(v1::Session()));
  // The reports are written after a failure too, when they are most useful.
  outcome.Update(WriteReports());
  outcome.Update(outputs_.UpdateIndexes(hooks_.notify));
  hooks_.set_has_unsaved_work(false);
  return outcome;
}

absl::Status FrameReceiver::Prepare(const v1::Scene& scene) {
  RETURN_IF_ERROR(outputs_.CheckWritable());
  outputs_.origins().SetScene(scene, client_.info().release());
  for (const std::string& path : {spec_.stats_path, spec_.trace_path}) {
    if (!path.empty()) RETURN_IF_ERROR(wire::AtomicFile::Create(path).status());
  }
  if (outputs_.needs_stage()) {
    ASSIGN_OR_RETURN(std::vector<v1::StagePiece> stage, client_.Stage(session_));
    outputs_.SetStage(scene, std::move(stage), [this](const v1::FrameHeader& header) {
      return client_.Forms(session_, header.frame(), header.revision());
    });
  }
  outputs_.SetMesher([this](v1::MeshParticlesRequest request) {
    request.mutable_frame()->set_session(session_);
    meshing_since_ = absl::GetCurrentTimeNanos();
    const absl::Cleanup done = [&] { meshing_since_ = INT64_MAX; };
    return client_.Mesh(std::move(request));
  });
  RETURN_IF_ERROR(CheckResumedFrame());
  RETURN_IF_ERROR(PrepareComparison());
  if (outputs_.has_contacts() && !spec_.frames.empty())
    hooks_.notify("the contacts of the frames that --frames leaves out are not written");
  if (!draft_.empty() && (is_viewing_ || outputs_.has_playblast()))
    hooks_.notify("this is a draft: " + draft_);
  if (!is_viewing_) return absl::OkStatus();
  if (checkpoints_ != nullptr)
    hooks_.notify("with --checkpoint, the viewer can watch but not edit");
  hooks_.show_url(absl::StrCat(viewer_, "#session=", session_));
  return absl::OkStatus();
}

// A run receives the frames before those that it writes anyway. A reader has to request them.
absl::Status FrameReceiver::PrepareComparison() {
  compared_ = outputs_.FramesToCompare(role_ == Role::kReader ? first_kept_ : first_, last_);
  if (!compared_ || compared_->first() >= first_ || first_ > last_) return absl::OkStatus();
  const std::unique_ptr<FrameStream> stream =
      client_.Frames(RequestFor(compared_->first(), std::min(compared_->last(), first_ - 1)));
  while (!hooks_.should_stop()) {
    ASSIGN_OR_RETURN(const std::optional<Frame> frame, stream->Next());
    if (!frame) break;
    RETURN_IF_ERROR(outputs_.Write(*frame, hooks_.notify));
  }
  return absl::OkStatus();
}

// If a checkpoint has no checksums, the files of its own frame show whether another run has
// overwritten the outputs.
absl::Status FrameReceiver::CheckResumedFrame() {
  if (checkpoints_ == nullptr || checkpoints_->unverified_patterns().empty() ||
      checkpoints_->newest_valid() != first_)
    return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::optional<Frame> frame,
                   client_.Frames(RequestFor(first_, first_))->Next());
  return frame ? outputs_.CheckMatches(*frame, checkpoints_->unverified_patterns())
               : absl::OkStatus();
}

absl::Status FrameReceiver::WriteReports() const {
  if (!spec_.stats_path.empty()) {
    const v1::Session latest = client_.Get(session_).value_or(v1::Session());
    RETURN_IF_ERROR(wire::WriteFile(spec_.stats_path, StatsJson(client_.info(), latest, headers_)));
  }
  if (spec_.trace_path.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::string trace, client_.Trace(session_));
  return wire::WriteFile(spec_.trace_path, trace);
}

void FrameReceiver::SaveFailureCapture(const v1::Scene& scene) const {
  const std::string name =
      FilePattern("{object}.capture")
          .Path(0, role_ == Role::kReader || scene.name().empty() ? session_ : scene.name());
  const std::string path = spec_.capture_path.value_or(
      UnusedOrOwnPath(std::filesystem::path(spec_.checkpoint_folder) / name, IsRecordFile));
  if (path.empty()) return;
  const absl::Status saved = SaveCapture(client_, session_, path);
  hooks_.notify(saved.ok() ? "to look into this failure on any machine: spindrift replay " + path
                           : absl::StrCat("the failure's capture is not saved: ", saved.message()));
}

absl::Status FrameReceiver::ReceiveFrames() {
  // If the session has already failed, its stream reports the cause after its good frames.
  if (role_ != Role::kReader && last_ > first_) {
    const absl::Status asked = client_.Step(session_, last_ - first_).status();
    if (!absl::IsAborted(asked) && !hooks_.should_stop()) RETURN_IF_ERROR(asked);
  }
  v1::StreamFramesRequest request = RequestFor(first_, last_);
  request.set_follow_edits(is_viewing_);
  const std::unique_ptr<FrameStream> stream = client_.Frames(request);
  const Ticker watcher([&] {
    if (!hooks_.should_stop()) return Watch();
    stream->Cancel();
    if (role_ != Role::kReader) EnforceStopDeadline();
  });
  absl::Status streamed = Drain(*stream);
  if (!streamed.ok() && hooks_.should_stop())
    return role_ == Role::kReader ? absl::CancelledError("stopped; the session goes on")
                                  : StopEarly();
  if (is_viewing_ && absl::IsNotFound(streamed)) {
    // The viewer may have other sessions on a private server, which ends with this run.
    hooks_.notify("the session was deleted in the viewer, which stays until Ctrl-C");
    while (!hooks_.should_stop()) absl::SleepFor(absl::Milliseconds(100));
    if (next_frame() > last_) return absl::OkStatus();
  }
  if (absl::IsAborted(streamed)) {
    SaveNewestCheckpoint().IgnoreError();
    outputs_.WritePartialMovies(next_frame(), hooks_.notify);
  }
  return streamed;
}

v1::StreamFramesRequest FrameReceiver::RequestFor(int32_t first, int32_t last) const {
  v1::StreamFramesRequest request;
  request.set_session(session_);
  request.set_first_frame(first);
  request.set_last_frame(last);
  request.set_headers_only(!outputs_.has_particles());
  request.set_with_contacts(outputs_.has_contacts());
  request.set_with_surfaces(outputs_.has_particles() || outputs_.has_surfaces());
  request.mutable_particles_for()->Assign(outputs_.frames().begin(), outputs_.frames().end());
  if (compared_) *request.add_particles_for() = *compared_;
  return request;
}

void FrameReceiver::Watch() {
  const absl::StatusOr<v1::Session> session = client_.Get(session_);
  if (!session.ok()) return;
  if (!is_viewing_ || session->state() == v1::Session::RUNNING) ReportProgress(session->position());
  if (is_viewing_ && std::exchange(last_error_, session->error()) != last_error_ &&
      !last_error_.empty())
    hooks_.notify(last_error_);
  ReportSpilling(*session);
  const bool is_paused = role_ == Role::kReader && session->state() == v1::Session::PAUSED &&
                         session->latest_frame() < last_;
  const std::string wait = is_paused ? "spindrift resume" : session->waiting_for();
  ticks_waited_ = std::exchange(last_wait_, wait) == wait ? ticks_waited_ + 1 : 0;
  if (ticks_waited_ == kTicksBeforeWaitNotice && !wait.empty() && wait != wire::kWaitingForReader)
    hooks_.notify(absl::StrCat("session ", session_, " is waiting for ", wait));
}

// The main thread may be blocked in a write. A resumed run writes its first frame again, so a
// checkpoint of the frame that is being written needs only the files before it.
void FrameReceiver::EnforceStopDeadline() {
  if (!stopped_at_) {
    stopped_at_ = absl::Now();
    client_.Pause(session_).IgnoreError();
  }
  if (absl::Now() <
      std::min(*stopped_at_ + kLastFrameTime,
               std::max(*stopped_at_, absl::FromUnixNanos(meshing_since_)) + kLastMeshTime))
    return;
  mutex_.Lock();
  const std::optional<int32_t> frame = std::exchange(frame_being_written_, std::nullopt);
  mutex_.Unlock();
  if (!frame) return;
  SaveCheckpoint(*frame).IgnoreError();
  hooks_.notify(
      absl::StrCat("frame ", *frame, " is taking too long to write; ", DescribeResume(*frame)));
  hooks_.give_up();
}

void FrameReceiver::ReportSpilling(const v1::Session& session) {
  if (session.most_spilled_bytes() == 0 || std::exchange(has_reported_spilling_, true)) return;
  const bool is_cpu = std::ranges::count(session.options().devices(), "cpu") > 0;
  hooks_.notify(absl::StrCat("the scene does not fit in its devices' memory, so ",
                             SizeText(session.most_spilled_bytes()), " of it is in ",
                             is_cpu ? "mapped files" : "the host's memory",
                             "; that is slower, and gives the same frames"));
}

absl::Status FrameReceiver::Drain(FrameStream& stream) {
  while (true) {
    ASSIGN_OR_RETURN(const std::optional<Frame> frame, stream.Next());
    if (!frame) return absl::OkStatus();
    RETURN_IF_ERROR(WriteFrame(*frame));
    if (hooks_.should_stop() && next_frame() <= last_) return absl::CancelledError();
    if (role_ != Role::kOwner) continue;
    server_has_newest_ = false;
    RETURN_IF_ERROR(client_.Release(session_, frame->header.frame()));
  }
}

absl::Status FrameReceiver::WriteFrame(const Frame& frame) {
  const int32_t number = frame.header.frame();
  DiscardFrom(number);
  outputs_.origins().Observe(frame.header);
  if (frame.header.withdrawn()) return absl::OkStatus();
  RETURN_IF_ERROR(CatchUpWithEdits(frame.header));
  const absl::Time start = absl::Now();
  mutex_.Lock();
  frame_being_written_ = number;
  mutex_.Unlock();
  const absl::Status written = outputs_.Write(frame, hooks_.notify);
  mutex_.Lock();
  frame_being_written_.reset();
  if (written.ok() && checkpoints_ != nullptr)
    checkpoints_->Record(frame.header, !headers_.empty());
  mutex_.Unlock();
  if (!written.ok()) return WasOutdated(written, frame.header) ? absl::OkStatus() : written;
  write_time_ = absl::Now() - start;
  server_has_newest_ = true;
  headers_.push_back(frame.header);
  if (frame.header.has_checkpoint() || number == last_) RETURN_IF_ERROR(SaveNewestCheckpoint());
  ReportProgress(number);
  return number == last_ ? Finish() : absl::OkStatus();
}

absl::Status FrameReceiver::CatchUpWithEdits(const v1::FrameHeader& header) {
  if (header.revision() <= revision_) return absl::OkStatus();
  ASSIGN_OR_RETURN(const v1::Take take, client_.GetTake(session_));
  outputs_.origins().SetScene(take.scene(), client_.info().release());
  revision_ = take.revision();
  return absl::OkStatus();
}

absl::Status FrameReceiver::Finish() {
  if (last_ < outputs_.last_frame()) {
    outputs_.WritePartialMovies(next_frame(), hooks_.notify);
  } else {
    // With checkpoints, the pictures stay for the next run.
    if (checkpoints_ != nullptr) hooks_.set_has_unsaved_work(false);
    RETURN_IF_ERROR(outputs_.WriteMovies());
    hooks_.set_has_unsaved_work(role_ != Role::kReader);
  }
  if (!is_viewing_) return absl::OkStatus();
  RETURN_IF_ERROR(outputs_.UpdateIndexes(hooks_.notify));
  hooks_.notify(absl::StrCat("frame ", last_, " is done; the viewer stays until Ctrl-C"));
  return absl::OkStatus();
}

absl::Status FrameReceiver::StopEarly() {
  ASSIGN_OR_RETURN(const v1::Session paused, client_.Pause(session_));
  if (!paused.has_latest_frame()) return absl::CancelledError("stopped before the first frame");
  RETURN_IF_ERROR(DiscardOutdated(paused));
  RETURN_IF_ERROR(DrainBacklog(std::min(paused.latest_frame(), last_)));
  // A viewed session has an unbounded backlog, so the server does not keep a state for every frame.
  if (const absl::Status saved = SaveNewestCheckpoint(); !absl::IsNotFound(saved))
    RETURN_IF_ERROR(saved);
  if (next_frame() > last_) return absl::OkStatus();
  if (checkpoints_ == nullptr) outputs_.WritePartialMovies(next_frame(), hooks_.notify);
  if (is_viewing_ && !paused.error().empty()) return absl::AbortedError(paused.error());
  return absl::CancelledError(absl::StrCat("stopped after frame ", next_frame() - 1, "; ",
                                           DescribeResume(next_frame() - 1)));
}

// Writes as many frames as time allows, and at least up to one whose checkpoint the server still
// has.
absl::Status FrameReceiver::DrainBacklog(int32_t last) {
  const absl::Time end = absl::Now() + kBacklogTime;
  const std::unique_ptr<FrameStream> stream = client_.Frames(RequestFor(next_frame(), last));
  while (!server_has_newest_ || absl::Now() + 2 * write_time_ < end) {
    ASSIGN_OR_RETURN(const std::optional<Frame> frame, stream->Next());
    if (!frame) break;
    RETURN_IF_ERROR(WriteFrame(*frame));
  }
  return absl::OkStatus();
}

std::string FrameReceiver::DescribeResume(int32_t frame) {
  if (checkpoints_ == nullptr) return "with --checkpoint DIR, a stopped run can be resumed";
  const absl::MutexLock lock(&mutex_);
  const std::optional<int32_t> saved = checkpoints_->newest_valid();
  if (!saved) return "no checkpoint is saved yet";
  return absl::StrCat(
      saved == frame ? "its checkpoint" : absl::StrCat("the checkpoint of frame ", *saved),
      " is saved, and the same command resumes from it");
}

// An edit may withdraw a frame before the server is asked for its surface or its colliders. The
// frame is then sent again.
bool FrameReceiver::WasOutdated(const absl::Status& error, const v1::FrameHeader& header) const {
  return absl::IsFailedPrecondition(error) &&
         client_.Get(session_).value_or(v1::Session()).revision() > header.revision() &&
         is_viewing_;
}

void FrameReceiver::DiscardFrom(int32_t frame) {
  for (; !headers_.empty() && headers_.back().frame() >= frame; headers_.pop_back()) {
    outputs_.Discard(headers_.back().frame());
  }
}

// The stream may have been cancelled before it reported an edit.
absl::Status FrameReceiver::DiscardOutdated(const v1::Session& paused) {
  if (paused.revision() == 0) return absl::OkStatus();
  DiscardFrom(paused.latest_frame() + 1);
  v1::StreamFramesRequest request = RequestFor(first_, next_frame() - 1);
  request.set_headers_only(true);
  request.set_with_contacts(false);
  request.set_with_surfaces(false);
  const std::unique_ptr<FrameStream> stream = client_.Frames(request);
  for (size_t i = 0; i < headers_.size(); ++i) {
    ASSIGN_OR_RETURN(const std::optional<Frame> now, stream->Next());
    if (!now || now->header.revision() != headers_[i].revision()) DiscardFrom(headers_[i].frame());
  }
  return absl::OkStatus();
}

absl::Status FrameReceiver::SaveNewestCheckpoint() {
  return headers_.empty() ? absl::OkStatus() : SaveCheckpoint(headers_.back().frame());
}

absl::Status FrameReceiver::SaveCheckpoint(int32_t frame) {
  if (checkpoints_ == nullptr) return absl::OkStatus();
  const absl::MutexLock lock(&mutex_);
  return checkpoints_->Save(client_, session_, frame);
}

void FrameReceiver::ReportProgress(double position) const {
  const double fraction = std::clamp((position - first_) / std::max(last_ - first_, 1), 0.0, 1.0);
  hooks_.progress(
      {fraction, std::clamp(static_cast<int32_t>(std::ceil(position)), first_, last_), last_});
}

}  // namespace spindrift::client
