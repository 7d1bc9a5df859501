// The folder in which a running server keeps assets and frame logs. It goes with the server.
#pragma once

#include <filesystem>
#include <memory>

#include "proto/files/file.h"

namespace spindrift::server {

class WorkFolder {
 public:
  // Makes one under `parent`, and clears away any there that a killed server left.
  static absl::StatusOr<std::unique_ptr<WorkFolder>> Create(const std::filesystem::path& parent);
  ~WorkFolder();

  const std::filesystem::path& path() const { return path_; }
  int descriptor() const { return lock_.get(); }

 private:
  WorkFolder() = default;

  std::filesystem::path path_;
  wire::Descriptor lock_;
};

}  // namespace spindrift::server
