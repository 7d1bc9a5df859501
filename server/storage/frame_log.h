// One session's frames and checkpoints, on disk. A subscriber is a cursor into it, so no reader
// holds up the writer or another reader. Thread-safe, with one writer.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include <absl/synchronization/mutex.h>

#include "proto/files/record_file.h"
#include "spindrift/v1/frame.pb.h"

namespace spindrift::server {

class FrameLog {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    // The log has grown or closed. Called with no lock held.
    virtual void OnLogChanged() = 0;
  };

  FrameLog(std::filesystem::path folder, int32_t first_frame)
      : folder_(std::move(folder)), first_frame_(first_frame) {}
  // Removes the folder.
  ~FrameLog();

  int32_t first_frame() const { return first_frame_; }

  // Record files of v1::FramePart chunks and of v1::CheckpointPart.
  std::filesystem::path ParticlesPath(int32_t frame) const;
  std::filesystem::path CheckpointPath(int32_t frame) const;

  // Makes the next frame visible. Its files are already in place.
  void Publish(const v1::FrameHeader& header);
  // Follows Publish, once the caller holds no lock.
  void Notify();
  // No frame will follow. Readers who wait for one get `reason`; the first reason stands.
  void Close(const absl::Status& reason);

  // Nothing where the frame is still to come.
  absl::StatusOr<std::optional<v1::FrameHeader>> Header(int32_t frame) const;
  void Release(int32_t through_frame);
  // Opens one of the paths above.
  absl::StatusOr<wire::RecordReader> Open(int32_t frame, const std::filesystem::path& path) const;

  void Subscribe(std::weak_ptr<Listener> listener);

 private:
  const std::filesystem::path folder_;
  const int32_t first_frame_;
  mutable absl::Mutex mutex_;
  std::vector<v1::FrameHeader> headers_ ABSL_GUARDED_BY(mutex_);
  int64_t released_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Status closed_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::weak_ptr<Listener>> listeners_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace spindrift::server
