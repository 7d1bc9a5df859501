#include "server/storage/disk_budget.h"

#include <absl/strings/str_cat.h>

#include "proto/rpc/units.h"

namespace spindrift::server {

void DiskBudget::Add(const std::string& owner, int64_t bytes) {
  const absl::MutexLock lock(&mutex_);
  used_ += bytes;
  of_owners_[owner] += bytes;
}

absl::Status DiskBudget::CheckRoom(const std::string& owner, int64_t bytes) const {
  const int64_t quota = tokens_.QuotaOf(owner).disk_bytes;
  const absl::MutexLock lock(&mutex_);
  const auto own = of_owners_.find(owner);
  const bool is_over_quota = (own == of_owners_.end() ? 0 : own->second) + bytes > quota;
  if (!is_over_quota && used_ + bytes <= limit_) return absl::OkStatus();
  const int64_t most = is_over_quota ? quota : limit_;
  const std::string budget =
      absl::StrCat(is_over_quota ? "the disk quota of " + owner : "the server's disk budget", ", ",
                   wire::SizeText(most));
  if (bytes > most)
    return absl::InvalidArgumentError(
        absl::StrCat(wire::SizeText(bytes), " is more than ", budget));
  return absl::ResourceExhaustedError(budget + ", is used up; remove sessions, or try again later");
}

int64_t DiskBudget::used() const {
  const absl::MutexLock lock(&mutex_);
  return used_;
}

}  // namespace spindrift::server
