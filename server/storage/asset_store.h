// Uploaded files, named by the hash of their content. Thread-safe.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include <absl/synchronization/mutex.h>

#include "proto/files/file.h"
#include "proto/files/sha256.h"

namespace spindrift::server {

class AssetStore {
 public:
  explicit AssetStore(std::filesystem::path folder) : folder_(std::move(folder)) {}

  // Adds `data` if `offset` is where the asset now ends. Returns how many of its bytes are held.
  absl::StatusOr<int64_t> Append(const std::string& sha256, int64_t size, int64_t offset,
                                 std::string_view data);

  // Adds a whole asset whose hash the server's own code worked out.
  absl::Status Put(const std::string& sha256, std::string_view bytes);

  // Where a complete asset is.
  absl::StatusOr<std::filesystem::path> Find(const std::string& sha256) const;

 private:
  struct Upload {
    wire::AtomicFile file;
    int64_t size;
    int64_t received = 0;
    wire::Sha256 hash;
    int64_t last_use = 0;
  };

  absl::StatusOr<int64_t> Continue(Upload& upload, const std::string& sha256,
                                   std::string_view data);
  void DropStalestUpload() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  std::filesystem::path folder_;
  absl::Mutex mutex_;
  std::map<std::string, Upload> uploads_ ABSL_GUARDED_BY(mutex_);
  int64_t uses_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace spindrift::server
