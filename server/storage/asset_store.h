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
  // Adopts the assets already in the folder. `budget` must outlive the store.
  AssetStore(std::filesystem::path folder, bool is_durable, DiskBudget& budget);

  // Appends `data` if `offset` is where the upload currently ends. Returns the bytes received so
  // far.
  absl::StatusOr<int64_t> Append(const std::string& owner, const std::string& sha256, int64_t size,
                                 int64_t offset, std::string_view data);

  // Adds a whole asset whose hash the server's own code has computed.
  absl::Status Put(const std::string& owner, const std::string& sha256, std::string_view bytes);

  // Returns the path of a complete asset. An asset from before a restart is first checked against
  // its hash.
  absl::StatusOr<std::filesystem::path> Find(const std::string& sha256) const;

  // Removes an asset at once, if it belongs to this owner.
  void Drop(const std::string& owner, const std::string& sha256);
  // Removes the assets and unfinished uploads that have not been used for `age`.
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
  // Uploads have their own lock, so that a slow disk does not block readers.
  absl::Mutex upload_mutex_;
  Uploads uploads_ ABSL_GUARDED_BY(upload_mutex_);
  mutable absl::Mutex mutex_;
  mutable std::map<std::string, Asset> assets_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace spindrift::server
