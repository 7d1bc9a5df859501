// A folder for the working files of a running program, such as a server's assets and frame logs.
// It goes with the program.
#pragma once

#include <filesystem>
#include <memory>

#include "proto/files/file.h"

namespace spindrift::wire {

class WorkFolder {
 public:
  // Makes one under `parent`, by default the system's temporary folder, and clears away any there
  // that a killed program left.
  static absl::StatusOr<std::unique_ptr<WorkFolder>> Create(std::filesystem::path parent = {});
  ~WorkFolder();

  const std::filesystem::path& path() const { return path_; }
  int descriptor() const { return lock_.get(); }

 private:
  WorkFolder() = default;

  std::filesystem::path path_;
  Descriptor lock_;
};

}  // namespace spindrift::wire
