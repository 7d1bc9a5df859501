// One running scene. A stepping thread computes frames while a writing thread puts the one before
// in the log. Thread-safe.
//
// An edit does not wait for either thread. It takes back what it outdates and leaves a mark, and a
// thread that finds its work outdated drops it.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <thread>

#include <absl/synchronization/mutex.h>

#include "server/metrics/metrics.h"
#include "server/preview/previews.h"
#include "server/session/frame_maker.h"
#include "spindrift/v1/service.pb.h"

namespace spindrift::server {

class Session {
 public:
  struct Parts {
    std::string id;
    std::shared_ptr<const Take> take;
    v1::SessionOptions options;
    std::shared_ptr<FrameLog> log;
    // Started.
    std::unique_ptr<FrameMaker> maker;
    // Up to the log's first frame.
    v1::Extent action;
  };

  // Starts on the log's first frame. `metrics` must outlive the session.
  Session(Parts parts, Metrics& metrics);
  ~Session() { Stop(absl::CancelledError()); }

  const std::shared_ptr<FrameLog>& log() const { return log_; }
  Previews& previews() { return previews_; }
  int32_t last_frame() const { return last_frame_; }
  bool interactive() const { return options_.interactive(); }

  // Goes on for `frames` more than it was going to, or to the end. Returns at once.
  absl::Status Advance(int64_t frames);
  // Waits until stepping has stopped and every finished frame is in the log.
  void Pause();
  // Returns the new take at once. The session then makes its way back to the frame it was at.
  absl::StatusOr<std::shared_ptr<const Take>> Edit(const v1::EditSessionRequest& request);
  // Ends the threads and closes the log with `reason`.
  void Stop(const absl::Status& reason);

  v1::Session Describe(bool with_kernels) const;
  std::shared_ptr<const Take> take() const;
  // The take, with those of its frames that are in the log.
  std::pair<std::shared_ptr<const Take>, std::vector<v1::FrameHeader>> TakeSoFar() const;
  // The newest frame in the log. Null before the first, and from an edit at an earlier frame until
  // the next.
  std::shared_ptr<const Snapshot> latest() const;

 private:
  void RunStepper();
  // Null where a pause or an edit came first.
  absl::StatusOr<std::unique_ptr<Snapshot>> ComputeFrame(int32_t frame);
  // Copies what others may want to know out of the simulation, which only the stepper may touch.
  void Report(int32_t frame);
  void AwaitWriter() const;
  void RunWriter();

  void RewindTo(int32_t frame) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Fail(int32_t frame, const absl::Status& cause) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  bool Ended() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) { return stopping_ || !failure_.ok(); }
  bool HasFrameToMake() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return !Ended() && computed_ < target_;
  }
  // Whether an edit that the stepper has not seen yet changes a frame.
  bool Outdates(int32_t frame) const ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return edited_from_ && *edited_from_ < frame;
  }
  bool StepperHasWork() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return stopping_ || HasFrameToMake() ||
           (holds_devices_ && (Ended() || computed_ == last_frame_));
  }
  bool WriterIsFree() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return Ended() || (!handed_over_ && !writing_);
  }
  bool WriterHasWork() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return stopping_ || handed_over_ != nullptr;
  }
  bool PauseIsOver() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return Ended() || HasFrameToMake() || (!stepping_ && WriterIsFree());
  }

  const std::string id_;
  const v1::SessionOptions options_;
  const std::shared_ptr<FrameLog> log_;
  const int32_t last_frame_;
  const std::string draft_;
  const v1::Extent first_action_;
  Metrics& metrics_;
  Previews previews_;
  const std::unique_ptr<FrameMaker> maker_;

  mutable absl::Mutex mutex_;
  std::shared_ptr<const Take> take_ ABSL_GUARDED_BY(mutex_);
  // Frame numbers: the last one wanted, computed and logged.
  int32_t target_ ABSL_GUARDED_BY(mutex_);
  int32_t computed_ ABSL_GUARDED_BY(mutex_);
  int32_t logged_ ABSL_GUARDED_BY(mutex_);
  // The marks that edits leave for the stepper and for the writer.
  std::optional<int32_t> edited_from_ ABSL_GUARDED_BY(mutex_);
  bool write_is_outdated_ ABSL_GUARDED_BY(mutex_) = false;
  bool stepping_ ABSL_GUARDED_BY(mutex_) = false;
  bool writing_ ABSL_GUARDED_BY(mutex_) = false;
  bool holds_devices_ ABSL_GUARDED_BY(mutex_) = true;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
  std::unique_ptr<Snapshot> handed_over_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<const Snapshot> latest_ ABSL_GUARDED_BY(mutex_);
  double position_ ABSL_GUARDED_BY(mutex_);
  Metrics::SessionLoad load_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, KernelTimes> kernels_by_device_ ABSL_GUARDED_BY(mutex_);

  std::once_flag joined_;
  std::thread stepper_, writer_;
};

}  // namespace spindrift::server
