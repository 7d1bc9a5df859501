#include "server/storage/frame_log.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

namespace spindrift::server {

namespace {

// The size that the journal's format gives a frame with no file, such as a released one that is
// shared.
constexpr int64_t kAbsentFileBytes = -1;

}  // namespace

bool IsOutdated(const v1::SessionRecord& record, int32_t frame, int64_t revision) {
  // Of the later cuts, the first keeps the fewest frames.
  const auto cut =
      std::ranges::upper_bound(record.cuts(), revision, {}, &v1::SessionRecord::Cut::revision);
  return cut != record.cuts().end() && frame > cut->last_kept();
}

std::filesystem::path FrameLog::ParticlesPath(int32_t frame) const {
  return folder_->path() / absl::StrCat(frame, ".frame");
}

std::filesystem::path FrameLog::CheckpointPath(int32_t frame) const {
  return folder_->path() / absl::StrCat(frame, ".checkpoint");
}

void FrameLog::Load(const v1::SessionRecord& record) {
  const absl::MutexLock lock(&mutex_);
  for (const auto& [entry, start] : journal_.Read()) {
    if (!entry.has_header()) {
      released_ = std::clamp<int64_t>(int64_t{entry.released_through()} + 1 - first_frame_, 0,
                                      std::ssize(headers_));
      continue;
    }
    headers_.push_back(entry.header());
    files_.push_back({start, entry.bytes(), entry.digest()});
  }
  const auto is_valid = [&](int64_t index) {
    const v1::FrameHeader& header = headers_[index];
    return header.frame() == first_frame_ + index && header.revision() <= record.revision() &&
           !IsOutdated(record, header.frame(), header.revision()) &&
           (index < released_ ||
            folder_->Count(ParticlesPath(header.frame())).value_or(kAbsentFileBytes) ==
                files_[index].bytes);
  };
  int64_t count = 0;
  while (count < std::ssize(headers_) && is_valid(count)) ++count;
  CutTo(count);
  // The server may have been killed while it removed the last released frame.
  if (released_ > 0) RemoveFiles(static_cast<int32_t>(first_frame_ + released_ - 1));
}

absl::Status FrameLog::Publish(const v1::FrameHeader& header) {
  ASSIGN_OR_RETURN(const wire::RecordReader file,
                   wire::RecordReader::Open({ParticlesPath(header.frame())}));
  return Append(header, file.Digest());
}

absl::Status FrameLog::Append(const v1::FrameHeader& header, uint64_t digest) {
  v1::LogEntry entry;
  entry.set_digest(digest);
  *entry.mutable_header() = header;
  entry.set_bytes(folder_->Count(ParticlesPath(header.frame())).value_or(kAbsentFileBytes));
  if (header.has_checkpoint()) folder_->Count(CheckpointPath(header.frame()));
  const absl::MutexLock lock(&mutex_);
  const int64_t start = journal_.end();
  if (folder_->is_durable()) {
    RETURN_IF_ERROR(journal_.Append(entry));
    folder_->Count(journal_.path());
  }
  files_.push_back({start, entry.bytes(), digest});
  headers_.push_back(header);
  return absl::OkStatus();
}

absl::Status FrameLog::Share(const FrameLog& source, v1::FrameHeader header, int64_t revision) {
  const int32_t frame = header.frame();
  bool is_released = false;
  uint64_t digest = 0;
  {
    const absl::MutexLock lock(&source.mutex_);
    if (!source.IsCurrentLocked(header)) return absl::NotFoundError("an edit has outdated it");
    digest = source.files_[frame - source.first_frame_].digest;
    is_released = frame - source.first_frame_ < source.released_;
    RETURN_IF_ERROR(is_released ? wire::MakeFolders(folder_->path())
                                : folder_->Link(source.ParticlesPath(frame), ParticlesPath(frame)));
    header.set_has_checkpoint(
        header.has_checkpoint() && !is_released &&
        folder_->Link(source.CheckpointPath(frame), CheckpointPath(frame)).ok());
  }
  header.set_revision(revision);
  RETURN_IF_ERROR(Append(header, digest));
  if (is_released) Release(frame);
  return absl::OkStatus();
}

void FrameLog::Fail(const absl::Status& error) {
  const absl::MutexLock lock(&mutex_);
  failure_.Update(error);
}

void FrameLog::Rewind(int32_t last_kept) {
  const absl::MutexLock lock(&mutex_);
  CutTo(int64_t{last_kept} + 1 - first_frame_);
  failure_ = absl::OkStatus();
  folder_->Remove(CapturePath());
}

void FrameLog::CutTo(int64_t count) {
  if (count >= std::ssize(headers_)) return;
  if (folder_->is_durable()) journal_.Cut(files_[count].journal_start);
  for (; std::ssize(headers_) > count; headers_.pop_back()) RemoveFiles(headers_.back().frame());
  files_.resize(count);
  released_ = std::min(released_, count);
  if (released_ > 0) JournalRelease().IgnoreError();
}

absl::Status FrameLog::JournalRelease() {
  v1::LogEntry entry;
  entry.set_released_through(static_cast<int32_t>(first_frame_ + released_ - 1));
  return folder_->is_durable() ? journal_.Append(entry) : absl::OkStatus();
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

bool FrameLog::IsCurrent(const v1::FrameHeader& header) const {
  const absl::MutexLock lock(&mutex_);
  return IsCurrentLocked(header);
}

bool FrameLog::IsCurrentLocked(const v1::FrameHeader& header) const {
  const int64_t index = header.frame() - first_frame_;
  return index < std::ssize(headers_) && headers_[index].revision() == header.revision();
}

absl::Status FrameLog::closed() const {
  const absl::MutexLock lock(&mutex_);
  return closed_;
}

void FrameLog::Release(int32_t through_frame) {
  const absl::MutexLock lock(&mutex_);
  const int64_t before = released_;
  released_ =
      std::clamp<int64_t>(int64_t{through_frame} + 1 - first_frame_, before, std::ssize(headers_));
  if (released_ == before) return;
  // On a full disk there is room for the entry only once the files are gone. Without the entry, a
  // restart would compute the frames again.
  const bool is_journaled = JournalRelease().ok();
  for (int64_t index = before; index < released_; ++index) RemoveFiles(headers_[index].frame());
  if (!is_journaled) JournalRelease().IgnoreError();
}

int64_t FrameLog::newest_bytes() const {
  const absl::MutexLock lock(&mutex_);
  return files_.empty() ? 0 : std::max<int64_t>(files_.back().bytes, 0);
}

int32_t FrameLog::first_kept_frame() const {
  const absl::MutexLock lock(&mutex_);
  return first_frame_ + static_cast<int32_t>(released_);
}

void FrameLog::RemoveFiles(int32_t frame) const {
  folder_->Remove(ParticlesPath(frame));
  folder_->Remove(CheckpointPath(frame));
}

absl::StatusOr<wire::RecordReader> FrameLog::Open(const v1::FrameHeader& header) const {
  const absl::MutexLock lock(&mutex_);
  if (absl::IsNotFound(closed_)) return closed_;
  if (!IsCurrentLocked(header)) {
    return absl::NotFoundError(absl::StrCat("an edit has outdated frame ", header.frame()));
  }
  if (header.frame() - first_frame_ < released_) {
    return absl::NotFoundError(absl::StrCat("frame ", header.frame(), " has been released"));
  }
  const std::filesystem::path path = ParticlesPath(header.frame());
  if (std::error_code error; !std::filesystem::exists(path, error) && !error)
    return absl::DataLossError("its file is gone");
  ASSIGN_OR_RETURN(wire::RecordReader file, wire::RecordReader::Open({path}));
  const uint64_t digest = files_[header.frame() - first_frame_].digest;
  if (digest != 0 && file.Digest() != digest) return absl::DataLossError("its file is another");
  return file;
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
