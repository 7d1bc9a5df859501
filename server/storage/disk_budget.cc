#include "server/storage/disk_budget.h"

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "server/units/units.h"

namespace spindrift::server {

void DiskBudget::KeepReserve(std::filesystem::path folder, std::optional<int64_t> bytes,
                             int64_t max_default) {
  folder_ = std::move(folder);
  std::error_code error;
  const uintmax_t capacity = std::filesystem::space(folder_, error).capacity;
  reserve_ = bytes.value_or(error ? 0 : std::min(static_cast<int64_t>(capacity / 10), max_default));
}

int64_t DiskBudget::free() const {
  // Just under the interval at which sessions are ticked.
  constexpr absl::Duration kCacheTime = absl::Milliseconds(40);
  const absl::MutexLock lock(&mutex_);
  if (const absl::Time now = absl::Now(); now > free_expires_) {
    std::error_code error;
    free_ = static_cast<int64_t>(
        std::min<uintmax_t>(std::filesystem::space(folder_, error).available, Quota::kUnlimited));
    free_expires_ = now + kCacheTime;
  }
  return free_;
}

bool DiskBudget::KeepsReserve(int64_t bytes) const {
  return reserve_ == 0 || free() - claimed_ - bytes >= reserve_;
}

absl::Status DiskBudget::FullDiskError() const {
  return absl::ResourceExhaustedError(
      absl::StrCat("the server's disk is nearly full: ", SizeText(free()),
                   " is free, and it keeps ", SizeText(reserve_),
                   " in reserve beside room for a few frames of each session; remove sessions, or "
                   "other files from the disk of its --state-dir or $TMPDIR"));
}

void DiskBudget::Add(const std::string& owner, int64_t bytes) {
  const absl::MutexLock lock(&mutex_);
  used_ += bytes;
  free_expires_ = absl::InfinitePast();
  bytes_by_owner_[owner] += bytes;
}

absl::Status DiskBudget::CheckRoom(const std::string& owner, int64_t bytes) const {
  const bool keeps_reserve = KeepsReserve(bytes);
  const int64_t quota = tokens_.QuotaOf(owner).disk_bytes;
  mutex_.Lock();
  const auto own = bytes_by_owner_.find(owner);
  const bool is_over_quota = (own == bytes_by_owner_.end() ? 0 : own->second) + bytes > quota;
  const bool is_within = !is_over_quota && used_ + bytes <= limit_;
  mutex_.Unlock();
  if (is_within) return keeps_reserve ? absl::OkStatus() : FullDiskError();
  const int64_t limit = is_over_quota ? quota : limit_;
  const std::string budget =
      absl::StrCat(is_over_quota ? "the disk quota of " + owner : "the server's disk budget", ", ",
                   SizeText(limit));
  if (bytes > limit)
    return absl::InvalidArgumentError(absl::StrCat(SizeText(bytes), " is more than ", budget));
  return absl::ResourceExhaustedError(budget + ", is used up; remove sessions, or try again later");
}

int64_t DiskBudget::used() const {
  const absl::MutexLock lock(&mutex_);
  return used_;
}

}  // namespace spindrift::server
