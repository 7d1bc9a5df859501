#include "server/storage/frame_log.h"

#include <absl/strings/str_cat.h>

namespace spindrift::server {

FrameLog::~FrameLog() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::filesystem::path FrameLog::ParticlesPath(int32_t frame) const {
  return folder_ / absl::StrCat(frame, ".frame");
}

std::filesystem::path FrameLog::CheckpointPath(int32_t frame) const {
  return folder_ / absl::StrCat(frame, ".checkpoint");
}

void FrameLog::Publish(const v1::FrameHeader& header) {
  const absl::MutexLock lock(&mutex_);
  headers_.push_back(header);
}

void FrameLog::Close(const absl::Status& reason) {
  {
    const absl::MutexLock lock(&mutex_);
    closed_.Update(reason);
  }
  Notify();
}

absl::StatusOr<std::optional<v1::FrameHeader>> FrameLog::Header(int32_t frame) const {
  const absl::MutexLock lock(&mutex_);
  const int64_t index = int64_t{frame} - first_frame_;
  if (index < 0) {
    return absl::InvalidArgumentError(
        absl::StrCat("there is no frame ", frame, "; the session starts at ", first_frame_));
  }
  if (index < std::ssize(headers_)) return std::optional(headers_[index]);
  RETURN_IF_ERROR(closed_);
  return std::nullopt;
}

void FrameLog::Release(int32_t through_frame) {
  const absl::MutexLock lock(&mutex_);
  for (; released_ < std::ssize(headers_) && headers_[released_].frame() <= through_frame;
       ++released_) {
    std::error_code ignored;
    std::filesystem::remove(ParticlesPath(headers_[released_].frame()), ignored);
    std::filesystem::remove(CheckpointPath(headers_[released_].frame()), ignored);
  }
}

absl::StatusOr<wire::RecordReader> FrameLog::Open(int32_t frame,
                                                  const std::filesystem::path& path) const {
  const absl::MutexLock lock(&mutex_);
  if (int64_t{frame} - first_frame_ < released_) {
    return absl::NotFoundError(absl::StrCat("frame ", frame, " has been released"));
  }
  return wire::RecordReader::Open({path});
}

void FrameLog::Subscribe(std::weak_ptr<Listener> listener) {
  const absl::MutexLock lock(&mutex_);
  std::erase_if(listeners_, [](const auto& known) { return known.expired(); });
  listeners_.push_back(std::move(listener));
}

void FrameLog::Notify() {
  std::vector<std::weak_ptr<Listener>> listeners;
  {
    const absl::MutexLock lock(&mutex_);
    listeners = listeners_;
  }
  for (const auto& weak : listeners) {
    if (const auto listener = weak.lock()) listener->OnLogChanged();
  }
}

}  // namespace spindrift::server
