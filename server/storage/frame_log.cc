#include "server/storage/frame_log.h"

#include <algorithm>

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

void FrameLog::Fail(const absl::Status& error) {
  const absl::MutexLock lock(&mutex_);
  failure_.Update(error);
}

void FrameLog::Rewind(int32_t last_kept) {
  const absl::MutexLock lock(&mutex_);
  for (; !headers_.empty() && headers_.back().frame() > last_kept; headers_.pop_back()) {
    RemoveFiles(headers_.back().frame());
  }
  released_ = std::min(released_, std::ssize(headers_));
  failure_ = absl::OkStatus();
}

void FrameLog::Close(const absl::Status& reason) {
  const absl::MutexLock lock(&mutex_);
  closed_.Update(reason);
}

absl::StatusOr<std::optional<v1::FrameHeader>> FrameLog::Header(int32_t frame) const {
  const absl::MutexLock lock(&mutex_);
  const int64_t index = int64_t{frame} - first_frame_;
  if (index < 0) {
    return absl::InvalidArgumentError(
        absl::StrCat("there is no frame ", frame, "; the session starts at ", first_frame_));
  }
  if (index < std::ssize(headers_)) return std::optional(headers_[index]);
  RETURN_IF_ERROR(failure_);
  RETURN_IF_ERROR(closed_);
  return std::nullopt;
}

std::optional<v1::FrameHeader> FrameLog::Newest() const {
  const absl::MutexLock lock(&mutex_);
  return headers_.empty() ? std::nullopt : std::optional(headers_.back());
}

std::vector<v1::FrameHeader> FrameLog::Headers() const {
  const absl::MutexLock lock(&mutex_);
  return headers_;
}

int32_t FrameLog::FirstAfter(int64_t revision) const {
  const absl::MutexLock lock(&mutex_);
  const auto later = std::ranges::upper_bound(headers_, revision, {}, &v1::FrameHeader::revision);
  return first_frame_ + static_cast<int32_t>(later - headers_.begin());
}

bool FrameLog::Stands(const v1::FrameHeader& header) const {
  const absl::MutexLock lock(&mutex_);
  return Holds(header);
}

bool FrameLog::Holds(const v1::FrameHeader& header) const {
  const int64_t index = header.frame() - first_frame_;
  return index < std::ssize(headers_) && headers_[index].revision() == header.revision();
}

absl::Status FrameLog::closed() const {
  const absl::MutexLock lock(&mutex_);
  return closed_;
}

void FrameLog::Release(int32_t through_frame) {
  const absl::MutexLock lock(&mutex_);
  for (; released_ < std::ssize(headers_) && headers_[released_].frame() <= through_frame;
       ++released_) {
    RemoveFiles(headers_[released_].frame());
  }
}

int32_t FrameLog::first_kept_frame() const {
  const absl::MutexLock lock(&mutex_);
  return first_frame_ + static_cast<int32_t>(released_);
}

void FrameLog::RemoveFiles(int32_t frame) const {
  std::error_code ignored;
  std::filesystem::remove(ParticlesPath(frame), ignored);
  std::filesystem::remove(CheckpointPath(frame), ignored);
}

absl::StatusOr<wire::RecordReader> FrameLog::Open(const v1::FrameHeader& header,
                                                  const std::filesystem::path& path) const {
  const absl::MutexLock lock(&mutex_);
  if (!Holds(header)) {
    return absl::NotFoundError(absl::StrCat("an edit has outdated frame ", header.frame()));
  }
  if (header.frame() - first_frame_ < released_) {
    return absl::NotFoundError(absl::StrCat("frame ", header.frame(), " has been released"));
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
