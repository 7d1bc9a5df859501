// The file from which a frame log is rebuilt after a restart. It is appended to in place, and is
// open only during a write. One thread at a time may use it.
#pragma once

#include <filesystem>
#include <vector>

#include <absl/status/status.h>

#include "spindrift/v1/storage.pb.h"

namespace spindrift::server {

class Journal {
 public:
  struct Entry {
    v1::LogEntry content;
    // The entry's offset in the file.
    int64_t start;
  };

  explicit Journal(std::filesystem::path path) : path_(std::move(path)) {}

  const std::filesystem::path& path() const { return path_; }
  int64_t end() const { return end_; }

  // Returns the entries before the first damaged one, and truncates the file there.
  std::vector<Entry> Read();
  // After an error the file is unchanged.
  absl::Status Append(const v1::LogEntry& entry);
  // Removes the entry at that offset and all later ones.
  void Cut(int64_t start);

 private:
  std::filesystem::path path_;
  int64_t end_ = 0;
};

}  // namespace spindrift::server
