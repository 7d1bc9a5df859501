// One running scene. A stepping thread computes frames while a writing thread puts the one before
// in the log. Thread-safe.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <thread>

#include <absl/synchronization/mutex.h>

#include "gpu/simulation/simulation.h"
#include "server/metrics/metrics.h"
#include "server/session/snapshot.h"
#include "server/storage/frame_log.h"
#include "spindrift/v1/service.pb.h"

namespace spindrift::server {

class Session {
 public:
  struct Parts {
    std::string id;
    std::shared_ptr<const v1::Scene> scene;
    std::shared_ptr<const Model> model;
    v1::SessionOptions options;
    std::shared_ptr<FrameLog> log;
    // Its state is at the log's first frame where `resumed`, and otherwise before it.
    std::unique_ptr<Simulation> simulation;
    bool resumed;
  };

  // Starts on the log's first frame. `metrics` must outlive the session.
  Session(Parts parts, Metrics& metrics);
  ~Session() { Stop(absl::CancelledError()); }

  const std::shared_ptr<FrameLog>& log() const { return log_; }
  int32_t last_frame() const { return last_frame_; }

  // Goes on for `frames` more than it was going to, or to the end. Returns at once.
  absl::Status Advance(int64_t frames);
  // Waits until stepping has stopped and every finished frame is in the log.
  void Pause();
  // Ends the threads and closes the log with `reason`.
  void Stop(const absl::Status& reason);

  v1::Session Describe(bool with_kernels) const;
  // The newest frame in the log; null before the first.
  std::shared_ptr<const Snapshot> latest() const;

 private:
  void RunStepper();
  void RunWriter();
  // Null where a pause came first.
  absl::StatusOr<std::unique_ptr<Snapshot>> ComputeFrame(int32_t frame);
  absl::Status Write(Snapshot& snapshot);
  // Copies what others may want to know out of the simulation, which only the stepper may touch.
  void Report(int32_t frame);
  void Fail(const absl::Status& error);

  bool Ended() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) { return stopping_ || !failure_.ok(); }
  bool StepperHasWork() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return Ended() || computed_ < target_;
  }
  bool WriterIsFree() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return Ended() || logged_ == computed_;
  }
  bool WriterHasWork() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return Ended() || handed_over_ != nullptr;
  }
  bool PauseIsOver() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return StepperHasWork() || (!stepping_ && logged_ == computed_);
  }

  const std::string id_;
  const std::shared_ptr<const v1::Scene> scene_;
  const std::shared_ptr<const Model> model_;
  const v1::SessionOptions options_;
  const std::shared_ptr<FrameLog> log_;
  const int32_t last_frame_;
  const bool resumed_;
  Metrics& metrics_;

  // The stepper's own. The effort is what has gone into the frame in hand, across pauses.
  std::unique_ptr<Simulation> simulation_;
  v1::FrameHeader effort_;

  mutable absl::Mutex mutex_;
  // Frame numbers: the last one wanted, computed and logged.
  int32_t target_ ABSL_GUARDED_BY(mutex_);
  int32_t computed_ ABSL_GUARDED_BY(mutex_);
  int32_t logged_ ABSL_GUARDED_BY(mutex_);
  bool stepping_ ABSL_GUARDED_BY(mutex_) = false;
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
