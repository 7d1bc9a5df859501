// The file from which a frame log is rebuilt after a restart. It grows in place, and is open only
// while it is written. One thread at a time.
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
    // Its place in the file.
    int64_t start;
  };

  explicit Journal(std::filesystem::path path) : path_(std::move(path)) {}

  const std::filesystem::path& path() const { return path_; }
  int64_t end() const { return end_; }

  // Those up to the first that is damaged. The next goes after them.
  std::vector<Entry> Read();
  // After an error it is as it was.
  absl::Status Append(const v1::LogEntry& entry);
  // Takes back the entry that starts there, and all after it.
  void Cut(int64_t start);

 private:
  std::filesystem::path path_;
  int64_t end_ = 0;
};

}  // namespace spindrift::server
