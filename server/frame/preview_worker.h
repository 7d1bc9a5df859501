// Encodes one session's previews on its own thread, which lives for as long as there are requests.
// Subscribers who want the same frame with the same options share one encoding. Thread-safe.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <thread>

#include "server/frame/snapshot.h"
#include "server/storage/frame_log.h"
#include "server/telemetry/metrics.h"
#include "spindrift/v1/preview.pb.h"

namespace spindrift::server {

class PreviewWorker {
 public:
  struct Job {
    v1::FrameHeader header;
    v1::PreviewOptions options;
    // Null if the frame is to be read from the log. Only the worker's thread may touch it.
    std::shared_ptr<const Snapshot> snapshot;
    // Once this is set, `parts` may be read and the log's listeners are notified.
    std::atomic<bool> done = false;
    absl::StatusOr<std::vector<v1::PreviewPart>> parts;
  };

  // `metrics` must outlive this.
  PreviewWorker(std::shared_ptr<FrameLog> log, double spacing, Metrics& metrics)
      : log_(std::move(log)), spacing_(spacing), metrics_(metrics) {}
  ~PreviewWorker() { Stop(); }

  // Returns at once. A job that nobody holds any more is skipped. `snapshot` is the header's frame,
  // or null to read it from the log.
  std::shared_ptr<const Job> Request(const v1::FrameHeader& header,
                                     const v1::PreviewOptions& options,
                                     std::shared_ptr<const Snapshot> snapshot);
  // Jobs that are not done by the time this returns are never done.
  void Stop();

 private:
  void Run();
  absl::StatusOr<std::vector<v1::PreviewPart>> Encode(Job& job) const;
  bool HasWork() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) { return stopping_ || !queue_.empty(); }

  const std::shared_ptr<FrameLog> log_;
  const double spacing_;
  Metrics& metrics_;

  absl::Mutex mutex_;
  // The front job is the one being encoded.
  std::deque<std::weak_ptr<Job>> queue_ ABSL_GUARDED_BY(mutex_);
  std::deque<std::shared_ptr<Job>> recent_ ABSL_GUARDED_BY(mutex_);
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  bool is_running_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread thread_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace spindrift::server
