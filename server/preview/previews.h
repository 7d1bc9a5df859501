// Encodes one session's previews on a thread of its own, which lasts while they are asked for.
// Subscribers who want the same frame in the same form share one encoding. Thread-safe.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <thread>

#include "server/metrics/metrics.h"
#include "server/session/snapshot.h"
#include "server/storage/frame_log.h"
#include "spindrift/v1/preview.pb.h"

namespace spindrift::server {

class Previews {
 public:
  struct Job {
    v1::FrameHeader header;
    v1::PreviewOptions options;
    // Null where the frame is to be read from the log. The encoder's own.
    std::shared_ptr<const Snapshot> snapshot;
    // `parts` may be read once this is set, and the log's listeners hear when it is.
    std::atomic<bool> done = false;
    absl::StatusOr<std::vector<v1::PreviewPart>> parts;
  };

  // `metrics` must outlive this.
  Previews(std::shared_ptr<FrameLog> log, double spacing, Metrics& metrics)
      : log_(std::move(log)), spacing_(spacing), metrics_(metrics) {}
  ~Previews() { Stop(); }

  // Returns at once. A job that nobody holds any more is skipped. `snapshot` is of the header's
  // frame, or null.
  std::shared_ptr<const Job> Request(const v1::FrameHeader& header,
                                     const v1::PreviewOptions& options,
                                     std::shared_ptr<const Snapshot> snapshot);
  // Jobs that are not done by now never will be.
  void Stop();

 private:
  void Run();
  absl::StatusOr<std::vector<v1::PreviewPart>> Encode(Job& job) const;
  bool HasWork() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) { return stopping_ || !queue_.empty(); }

  const std::shared_ptr<FrameLog> log_;
  const double spacing_;
  Metrics& metrics_;

  absl::Mutex mutex_;
  // The front one is in hand.
  std::deque<std::weak_ptr<Job>> queue_ ABSL_GUARDED_BY(mutex_);
  std::deque<std::shared_ptr<Job>> recent_ ABSL_GUARDED_BY(mutex_);
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  bool is_running_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread thread_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace spindrift::server
