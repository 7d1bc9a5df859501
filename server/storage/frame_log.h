// One session's frames and checkpoints, on disk. A subscriber is a cursor into the log, so no
// reader blocks the writer or another reader. Thread-safe, with one writer.
//
// An edit rewinds the log, and the frames that replace the removed ones have a higher revision.
// Revisions therefore never decrease along the log, and a frame's number and revision identify its
// content permanently.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include <absl/synchronization/mutex.h>

#include "proto/files/record_file.h"
#include "server/storage/journal.h"
#include "server/storage/session_folder.h"

namespace spindrift::server {

// Whether an edit since `revision` has changed the frame.
bool IsOutdated(const v1::SessionRecord& record, int32_t frame, int64_t revision);

class FrameLog {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    // Signals that there may be more to read. It is called with no lock held.
    virtual void OnLogChanged() = 0;
  };

  FrameLog(std::shared_ptr<SessionFolder> folder, int32_t first_frame)
      : folder_(std::move(folder)),
        first_frame_(first_frame),
        journal_(folder_->path() / "journal") {}

  // Rebuilds the log after a restart, up to the first frame that is outdated, missing or truncated.
  void Load(const v1::SessionRecord& record);

  int32_t first_frame() const { return first_frame_; }
  SessionFolder& folder() const { return *folder_; }

  // These are record files of v1::FramePart chunks and of v1::CheckpointPart.
  std::filesystem::path ParticlesPath(int32_t frame) const;
  std::filesystem::path CheckpointPath(int32_t frame) const;
  // The session's other files.
  std::filesystem::path NewestStatePath() const { return folder_->path() / "newest.checkpoint"; }
  std::filesystem::path CapturePath() const { return folder_->path() / "failure.capture"; }
  std::filesystem::path TracePath() const { return folder_->path() / "trace.json"; }
  std::filesystem::path CrashPath() const { return folder_->path() / "crashed"; }

  // Makes the next frame visible to readers. Its files must already be in place.
  absl::Status Publish(const v1::FrameHeader& header);
  // Links and publishes a frame of another log, which gets `revision` in this one.
  absl::Status Share(const FrameLog& source, v1::FrameHeader header, int64_t revision);
  // Readers who wait for a frame get `error`, until a rewind.
  void Fail(const absl::Status& error);
  // Removes the frames after `last_kept`, and clears any failure.
  void Rewind(int32_t last_kept);
  // No frame will follow. Readers who wait for one get `reason`, unless the log has failed.
  void Close(const absl::Status& reason);
  // Wakes the listeners. Call it after any of the changes above, with no lock held.
  void Notify();

  // Returns nothing if the frame is still to come.
  absl::StatusOr<std::optional<v1::FrameHeader>> Header(int32_t frame) const;
  std::optional<v1::FrameHeader> Newest() const;
  std::vector<v1::FrameHeader> Headers() const;
  // Returns the first frame that has a later revision or is still to come.
  int32_t FirstAfter(int64_t revision) const;
  // Whether the frame is still in the log with that revision.
  bool IsCurrent(const v1::FrameHeader& header) const;
  // The reason given to Close, or OK while the log is open.
  absl::Status closed() const;

  void Release(int32_t through_frame);
  int32_t first_kept_frame() const;
  // The size of the newest frame's particle file.
  int64_t newest_bytes() const;
  // Opens a frame's particles, if it is current and has not been released. Returns DATA_LOSS if the
  // file is not the one that was published.
  absl::StatusOr<wire::RecordReader> Open(const v1::FrameHeader& header) const;

  void Subscribe(std::weak_ptr<Listener> listener);

 private:
  // The offset of a frame's journal entry, and the size and digest of its particle file.
  struct File {
    int64_t journal_start, bytes;
    uint64_t digest;
  };

  absl::Status Append(const v1::FrameHeader& header, uint64_t digest);
  void RemoveFiles(int32_t frame) const;
  absl::Status JournalRelease() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void CutTo(int64_t count) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool IsCurrentLocked(const v1::FrameHeader& header) const ABSL_SHARED_LOCKS_REQUIRED(mutex_);

  const std::shared_ptr<SessionFolder> folder_;
  const int32_t first_frame_;
  mutable absl::Mutex mutex_;
  std::vector<v1::FrameHeader> headers_ ABSL_GUARDED_BY(mutex_);
  Journal journal_ ABSL_GUARDED_BY(mutex_);
  // Parallel to `headers_`.
  std::vector<File> files_ ABSL_GUARDED_BY(mutex_);
  int64_t released_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
  absl::Status closed_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::weak_ptr<Listener>> listeners_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace spindrift::server
