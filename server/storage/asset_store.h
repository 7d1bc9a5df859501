// Uploaded files, named by the hash of their content. Thread-safe.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>

#include <absl/synchronization/mutex.h>

#include "proto/files/file.h"
#include "server/hash/sha256.h"
#include "server/storage/disk_budget.h"

namespace spindrift::server {

class AssetStore {
 public:
  // It takes over what the folder has. `budget` must outlive it.
  AssetStore(std::filesystem::path folder, bool is_durable, DiskBudget& budget);

  // Adds `data` if `offset` is where the asset now ends. Returns how many of its bytes are held.
  absl::StatusOr<int64_t> Append(const std::string& owner, const std::string& sha256, int64_t size,
                                 int64_t offset, std::string_view data);

  // Adds a whole asset whose hash the server's own code worked out.
  absl::Status Put(const std::string& owner, const std::string& sha256, std::string_view bytes);

  // Where a complete asset is. One from before a restart is checked against its name first.
  absl::StatusOr<std::filesystem::path> Find(const std::string& sha256) const;

  // Removes an asset now, if it is this owner's.
  void Drop(const std::string& owner, const std::string& sha256);
  // Removes the assets and the unfinished uploads that have lain unused for so long.
  void Sweep(const std::set<std::string>& in_use, absl::Duration age);

 private:
  struct Upload {
    wire::AtomicFile file;
    std::string owner;
    int64_t size;
    int64_t received = 0;
    Sha256 hash;
    absl::Time last_use;
  };
  struct Asset {
    std::string owner;
    int64_t size;
    absl::Time last_use;
    bool is_checked;
  };
  using Uploads = std::map<std::string, Upload>;

  absl::StatusOr<int64_t> Continue(Upload& upload, const std::string& sha256,
                                   std::string_view data);
  Uploads::iterator End(Uploads::iterator upload) ABSL_EXCLUSIVE_LOCKS_REQUIRED(upload_mutex_);
  void Remove(const std::string& sha256) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::filesystem::path folder_;
  const bool is_durable_;
  DiskBudget& budget_;
  // Apart, so that a slow disk holds up no reader.
  absl::Mutex upload_mutex_;
  Uploads uploads_ ABSL_GUARDED_BY(upload_mutex_);
  mutable absl::Mutex mutex_;
  mutable std::map<std::string, Asset> assets_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace spindrift::server
