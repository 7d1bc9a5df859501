// Counts the bytes that sessions and assets keep on disk, in total and by owner, and keeps a
// reserve of the file system free. Thread-safe.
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
  // Room for what a session may write before it can be made to wait. It counts as used space.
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

  // `tokens` must outlive the budget.
  DiskBudget(const Tokens& tokens, int64_t limit) : tokens_(tokens), limit_(limit) {}

  // Call it before any other method; without it there is no reserve. The default is a tenth of the
  // file system that holds `folder`, up to `max_default`.
  void KeepReserve(std::filesystem::path folder, std::optional<int64_t> bytes, int64_t max_default);

  // `bytes` is negative when files are removed.
  void Add(const std::string& owner, int64_t bytes);
  // Returns RESOURCE_EXHAUSTED if `bytes` more do not fit now, and INVALID_ARGUMENT if they never
  // do.
  absl::Status CheckRoom(const std::string& owner, int64_t bytes = 1) const;
  // Whether the reserve would be intact after writing `bytes` more.
  bool KeepsReserve(int64_t bytes) const;
  absl::Status FullDiskError() const;

  int64_t limit() const { return limit_; }
  int64_t reserve() const { return reserve_; }
  int64_t used() const;
  // The free bytes of the file system.
  int64_t free() const;

 private:
  const Tokens& tokens_;
  const int64_t limit_;
  std::filesystem::path folder_;
  int64_t reserve_ = 0;
  std::atomic<int64_t> claimed_ = 0;
  mutable absl::Mutex mutex_;
  int64_t used_ ABSL_GUARDED_BY(mutex_) = 0;
  std::map<std::string, int64_t> bytes_by_owner_ ABSL_GUARDED_BY(mutex_);
  // Every session asks at every tick, so a reading is cached until it expires or Add is called.
  mutable int64_t free_ ABSL_GUARDED_BY(mutex_) = 0;
  mutable absl::Time free_expires_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
};

}  // namespace spindrift::server
