// One scene and its frames, for as long as the server keeps them. Thread-safe.
//
// While it is in memory, a stepping thread computes frames and a writing thread puts the one before
// in the log. Parked, it has neither, and is only its record and the log's headers. It goes between
// the two by the same path whether it was idle, was queued or has lived through a restart.
//
// An edit does not wait for either thread. It takes back what it outdates and leaves a mark, and a
// thread that finds its work outdated drops it. A step that is no longer wanted is interrupted.
//
// session.cc has what clients ask of it, session_threads.cc the two threads, and session_upkeep.cc
// what happens to it with time.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <thread>

#include <absl/time/clock.h>

#include "server/preview/previews.h"
#include "server/scene/scene_size.h"
#include "server/session/facilities.h"
#include "server/session/frame_maker.h"
#include "server/session/kernel_watch.h"
#include "server/session/load_report.h"
#include "server/session/saved_states.h"

namespace spindrift::server {

Scheduler::Need NeedOf(const v1::SessionRecord& record);

class Session : public std::enable_shared_from_this<Session> {
 public:
  // Parked, and doing nothing until Start or Tend. `take` is null for one from before a restart.
  Session(std::string id, v1::SessionRecord record, std::shared_ptr<const Take> take,
          std::shared_ptr<SessionFolder> folder, const Facilities& facilities);

  // For a new one. Unless it is submitted, it takes its memory and its first state now, or says why
  // not.
  absl::Status Start();
  // The one that it shares frames with.
  void SetSource(std::weak_ptr<Session> source);
  // For one from before a restart: reads the log.
  void Recover();

  const std::string& id() const { return id_; }
  const std::string& owner() const { return owner_; }
  const std::shared_ptr<FrameLog>& log() const { return log_; }
  Previews& previews() { return previews_; }
  int32_t last_frame() const { return last_frame_; }
  bool interactive() const { return interactive_; }

  // These are stored by the time they return, and do not act again for the same `request_id`.
  // Goes on for `frames` more than it was going to, or to the end.
  absl::Status Advance(int64_t frames, const std::string& request_id = "");
  // Waits until stepping has stopped and every finished frame is in the log.
  absl::Status Pause();
  // The session then makes its way back to the frame it was at.
  absl::StatusOr<v1::Take> Edit(const v1::EditSessionRequest& request);
  void Release(int32_t through_frame);
  // Computes a frame again, and those after it, because its file is damaged.
  void Repair(const v1::FrameHeader& header);
  // Whether the frame is not in the log, and will be unless the session is paused or fails.
  bool IsOnItsWayTo(int32_t frame) const;
  // FAILED_PRECONDITION if an edit since `revision` has changed the frame.
  absl::Status CheckNotEdited(int32_t frame, int64_t revision) const;

  // It does not expire while the result lives.
  std::shared_ptr<void> Use();
  // The same, and it is HELD from now on.
  absl::StatusOr<std::shared_ptr<void>> Hold();

  v1::Session Describe(bool with_kernels) const;
  v1::SessionRecord Record() const;
  std::set<std::string> Assets() const;
  // It is compiled again after the session has been parked.
  absl::StatusOr<std::shared_ptr<const Take>> take();
  // The scene, with those of its frames that are in the log.
  std::pair<v1::Take, std::vector<v1::FrameHeader>> TakeSoFar() const;
  // The newest frame in the log, if it is in memory.
  std::shared_ptr<const Snapshot> latest() const;
  // The same, or else read back from the disk, with only the bodies' and the structures' particles.
  absl::StatusOr<std::shared_ptr<const Snapshot>> NewestState();
  // By default, of the newest frame. `put` may stall without holding much memory.
  absl::Status SendCheckpoint(std::optional<int32_t> frame, PutCheckpointPart put);
  std::string TraceJson();

  // Often, from one thread. `seconds` have passed since the last call. Returns whether it has
  // expired.
  bool Tend(double seconds);
  // When its last kernel started, by Trace::Now, if that is longer ago than the watchdog allows.
  std::optional<double> StalledSince() const;
  void FailAsStalled();
  // For another's sake. Returns whether it is on its way out of memory.
  bool ParkIfIdle();
  bool is_parked() const;
  bool WaitsForDiskReserve() const;
  // Starts no further frame. One that is under way may go on until then.
  void Drain(absl::Time deadline);
  // Ends the threads and closes the log with `reason`. With `erases`, its files go too.
  void Stop(const absl::Status& reason, bool erases);

 private:
  absl::Status Save();
  absl::StatusOr<std::shared_ptr<const Take>> LoadTake() ABSL_EXCLUSIVE_LOCKS_REQUIRED(take_mutex_);
  bool IsRepeat(const std::string& request_id) const ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  void Remember(const std::string& request_id) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void RewindTo(int32_t frame) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Fail(int32_t frame, const absl::Status& cause) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // For a state that is wanted and is nowhere, as after a kill. Returns whether it is on its way.
  bool MakesAgain(int32_t frame);
  // After Fail, with no lock held.
  void AnnounceFailure();
  void Note(Log::Level level, const char* event, const std::string& detail = "") const;

  // The threads.
  std::unique_ptr<FrameMaker> NewMaker(std::shared_ptr<const Take> take);
  absl::Status Grow(int64_t particles);
  absl::Status GrowToHold(int64_t device_bytes);
  absl::Status GrowTicket(int64_t bytes, int64_t gpu_bytes, const std::string& cause)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void RunStepper();
  void MakeFrame(int32_t frame);
  // Asked while a frame is computed. `unwanted_since` is the caller's, for one frame.
  absl::Status CheckStillWanted(int32_t frame, std::optional<absl::Time>& unwanted_since) const;
  // Null where a pause or an edit came first.
  absl::StatusOr<std::unique_ptr<Snapshot>> ComputeFrame(int32_t frame);
  // Whether a device that has failed is to blame, and is now out of service.
  bool BlamesDevice(const absl::Status& cause);
  // Copies what others may want to know out of the simulation, which only the stepper may touch.
  void Report(int32_t frame);
  void AwaitWriter() const;
  void RunWriter();
  // Before the next frame takes its place in memory.
  void SaveBacklogState();
  void SaveState(const Snapshot& snapshot);
  // Returns false where work has come in the meantime.
  bool Park();

  // Upkeep. The first works out whether it may step, and starts the threads once it has memory.
  void Reassess() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  int64_t DiskBytesUnderWay() const;
  bool KeepsDiskReserve() const;
  const char* FindHindrance() const ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  void TakeSharedFrames();
  absl::Time Expiry() const ABSL_SHARED_LOCKS_REQUIRED(mutex_);

  bool Is(v1::SessionOptions::Tenure tenure) const ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return record_.options().tenure() == tenure;
  }
  bool Ended() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) { return stopping_ || !failure_.ok(); }
  bool WantsFrame() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return !Ended() && computed_ < target_;
  }
  bool HasFrameToMake() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return WantsFrame() && hindrance_ == nullptr && !draining_;
  }
  bool MayStepTowards(int32_t frame) const ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return !Ended() && frame <= target_ && !Outdates(frame) &&
           !(Is(v1::SessionOptions::HELD) && holders_ == 0) &&
           !(draining_ && absl::Now() > *draining_);
  }
  // Zero for none.
  int32_t BacklogLimit() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return Is(v1::SessionOptions::HELD) ? record_.options().max_backlog_frames() : 0;
  }
  // Whether an edit that the stepper has not seen yet changes a frame.
  bool Outdates(int32_t frame) const ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return edited_from_ && *edited_from_ < frame;
  }
  bool MustPark() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return stopping_ || parking_ || requeues_ || draining_;
  }
  bool IsLeased() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return interactive_ && !Is(v1::SessionOptions::SUBMITTED);
  }
  bool StepperHasWork() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return MustPark() || HasFrameToMake() ||
           (holds_devices_ && (Ended() || computed_ == last_frame_));
  }
  bool WriterIsFree() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return !handed_over_ && !writing_;
  }
  bool WriterHasWork() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return writer_ends_ || handed_over_ != nullptr;
  }
  bool PauseIsOver() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return Ended() || WantsFrame() || (!stepping_ && WriterIsFree());
  }
  bool StopIsOver() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return !has_threads_ || is_stalled_;
  }

  const Facilities& facilities_;
  const std::string id_, owner_, draft_;
  const bool interactive_;
  const int32_t last_frame_;
  const std::shared_ptr<FrameLog> log_;
  Previews previews_;
  KernelWatch watch_;

  // Locks are taken in this order. The first is held while the take is compiled or changed, and the
  // second while the record is written.
  absl::Mutex take_mutex_, save_mutex_;
  mutable absl::Mutex mutex_;
  // Its scene, its target and its error are those below.
  v1::SessionRecord record_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<const v1::Scene> scene_ ABSL_GUARDED_BY(mutex_);
  std::set<std::string> assets_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<const Take> take_ ABSL_GUARDED_BY(mutex_);
  std::weak_ptr<Session> source_ ABSL_GUARDED_BY(mutex_);
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
  // Frame numbers: the last one wanted, computed and logged.
  int32_t target_ ABSL_GUARDED_BY(mutex_);
  int32_t computed_ ABSL_GUARDED_BY(mutex_);
  int32_t logged_ ABSL_GUARDED_BY(mutex_);
  // The marks that edits leave for the stepper and for the writer.
  std::optional<int32_t> edited_from_ ABSL_GUARDED_BY(mutex_);
  bool write_is_outdated_ ABSL_GUARDED_BY(mutex_) = false;

  // What it waits for, other than memory. Null for nothing.
  const char* hindrance_ ABSL_GUARDED_BY(mutex_) = nullptr;
  std::shared_ptr<Scheduler::Ticket> ticket_ ABSL_GUARDED_BY(mutex_);
  bool has_threads_ ABSL_GUARDED_BY(mutex_) = false;
  bool stepping_ ABSL_GUARDED_BY(mutex_) = false;
  bool writing_ ABSL_GUARDED_BY(mutex_) = false;
  bool holds_devices_ ABSL_GUARDED_BY(mutex_) = false;
  bool parking_ ABSL_GUARDED_BY(mutex_) = false;
  // It must go back to the queue, for more memory or for other devices.
  bool requeues_ ABSL_GUARDED_BY(mutex_) = false;
  bool writer_ends_ ABSL_GUARDED_BY(mutex_) = false;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  bool is_erased_ ABSL_GUARDED_BY(mutex_) = false;
  // It is making its newest frame again, for that frame's state.
  bool is_restoring_ ABSL_GUARDED_BY(mutex_) = false;
  bool is_stalled_ ABSL_GUARDED_BY(mutex_) = false;
  std::optional<absl::Time> draining_ ABSL_GUARDED_BY(mutex_);
  std::unique_ptr<Snapshot> handed_over_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<const Snapshot> latest_ ABSL_GUARDED_BY(mutex_), read_back_
      ABSL_GUARDED_BY(mutex_);
  // The frame and the revision of the newest state on disk, and when it was saved.
  std::optional<std::pair<int32_t, int64_t>> saved_ ABSL_GUARDED_BY(mutex_);
  absl::Time saved_at_ ABSL_GUARDED_BY(mutex_);

  int users_ ABSL_GUARDED_BY(mutex_) = 0, holders_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Time last_used_ ABSL_GUARDED_BY(mutex_), last_worked_ ABSL_GUARDED_BY(mutex_);
  // A HELD session that nobody holds is deleted then.
  absl::Time hold_ends_ ABSL_GUARDED_BY(mutex_);
  int64_t last_launches_ ABSL_GUARDED_BY(mutex_) = 0;
  double silent_seconds_ ABSL_GUARDED_BY(mutex_) = 0;

  double position_ ABSL_GUARDED_BY(mutex_);
  LoadReport load_ ABSL_GUARDED_BY(mutex_);
  // For the devices that it last started on.
  std::optional<MemoryEstimate> memory_ ABSL_GUARDED_BY(mutex_);
  DiskBudget::Claim disk_claim_ ABSL_GUARDED_BY(mutex_){facilities_.disk};

  // The stepping thread's own, and before there is one, Start's.
  std::unique_ptr<FrameMaker> maker_;
  std::thread stepper_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace spindrift::server
