// A temporary folder for a running program's working files, such as a server's assets and frame
// logs. It is removed when the program ends.
//
// The client and the server remove each other's abandoned folders, so the folder's name, lock and
// marker file are a stored format that the two share.
#pragma once

#include <filesystem>
#include <memory>

#include "proto/files/file.h"

namespace spindrift::wire {

class WorkFolder {
 public:
  // Makes a folder under `parent`, which defaults to the system's temporary folder. It also removes
  // any folders there that a killed program left.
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
