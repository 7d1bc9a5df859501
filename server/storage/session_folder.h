// One session's files, and their charge on the disk budget. Thread-safe.
#pragma once

#include <filesystem>
#include <map>
#include <optional>

#include "server/storage/disk_budget.h"
#include "spindrift/v1/storage.pb.h"

namespace spindrift::server {

inline constexpr int kStateVersion = 2;

class SessionFolder {
 public:
  // Only a durable folder has a record and a journal. `budget` must outlive the folder.
  SessionFolder(std::filesystem::path path, std::string owner, bool is_durable, DiskBudget& budget);

  // Returns NOT_FOUND if the session was never completely created, or was being deleted.
  static absl::StatusOr<v1::SessionRecord> ReadRecord(const std::filesystem::path& folder);
  // Writes two copies, so that damage to one file loses nothing. One thread at a time may call it.
  absl::Status WriteRecord(const v1::SessionRecord& record);

  bool is_durable() const { return is_durable_; }
  const std::filesystem::path& path() const { return path_; }
  int64_t bytes() const;

  // Updates the charge after a file has been written or removed. Returns its size if it exists.
  std::optional<int64_t> Count(const std::filesystem::path& file);
  void Remove(const std::filesystem::path& file);
  // Hard-links another session's file, or copies it if the file system has no hard links.
  absl::Status Link(const std::filesystem::path& from, const std::filesystem::path& file);
  // Removes the folder. It needs no free space.
  void Erase();

 private:
  const std::filesystem::path path_;
  const std::string owner_;
  const bool is_durable_;
  DiskBudget& budget_;
  mutable absl::Mutex mutex_;
  std::map<std::string, int64_t> sizes_ ABSL_GUARDED_BY(mutex_);
  int64_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  bool is_erased_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace spindrift::server
