// Counts what sessions and assets keep on disk, in all and by owner, and keeps a reserve of the
// file system free. Thread-safe.
#pragma once

#include <atomic>
#include <filesystem>
#include <map>
#include <string>
#include <utility>

#include "server/access/tokens.h"

namespace spindrift::server {

class DiskBudget {
 public:
  // Room for what a session may write before it can be made to wait. It counts as used.
  class Claim {
   public:
    explicit Claim(DiskBudget& budget) : budget_(budget) {}
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim() { Set(0); }

    int64_t bytes() const { return bytes_; }
    void Set(int64_t bytes) {
      if (bytes != bytes_) budget_.claimed_ += bytes - std::exchange(bytes_, bytes);
    }

   private:
    DiskBudget& budget_;
    int64_t bytes_ = 0;
  };

  // `tokens` must outlive it.
  DiskBudget(const Tokens& tokens, int64_t limit) : tokens_(tokens), limit_(limit) {}

  // Before any other call; without it there is no reserve. By default that is a tenth of the file
  // system that has `folder`, up to `max_default`.
  void KeepReserve(std::filesystem::path folder, std::optional<int64_t> bytes, int64_t max_default);

  // Negative for what is removed.
  void Add(const std::string& owner, int64_t bytes);
  // RESOURCE_EXHAUSTED where so many more do not fit now, and INVALID_ARGUMENT where they never do.
  absl::Status CheckRoom(const std::string& owner, int64_t bytes = 1) const;
  // Whether the reserve would be left after so many more.
  bool KeepsReserve(int64_t bytes) const;
  absl::Status FullDiskError() const;

  int64_t limit() const { return limit_; }
  int64_t reserve() const { return reserve_; }
  int64_t used() const;
  // Of the file system.
  int64_t free() const;

 private:
  const Tokens& tokens_;
  const int64_t limit_;
  std::filesystem::path folder_;
  int64_t reserve_ = 0;
  std::atomic<int64_t> claimed_ = 0;
  mutable absl::Mutex mutex_;
  int64_t used_ ABSL_GUARDED_BY(mutex_) = 0;
  std::map<std::string, int64_t> of_owners_ ABSL_GUARDED_BY(mutex_);
  // Every session asks at every tick, so a reading serves until it is old or Add is called.
  mutable int64_t free_ ABSL_GUARDED_BY(mutex_) = 0;
  mutable absl::Time free_expires_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
};

}  // namespace spindrift::server
