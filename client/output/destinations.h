// Checks where a command will write, before it writes anything. Errors are INVALID_ARGUMENT.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <string>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include "spindrift/v1/service.pb.h"

namespace spindrift::client {

using InputFiles = google::protobuf::RepeatedPtrField<v1::InputFile>;

v1::InputFile DescribeInput(const std::filesystem::path& path);

class Destinations {
 public:
  // A file that the command reads.
  void AddInput(const std::filesystem::path& path);
  // One of its scene's. A file elsewhere with the same name and head counts as it.
  void AddInput(const v1::InputFile& file);
  // Refuses an input, under any spelling or link, and a path that has been claimed.
  absl::Status Check(const std::filesystem::path& output) const;
  // The same, and claims it. A device may be claimed many times.
  absl::Status Claim(const std::filesystem::path& output);
  // A copy, for checking files that are found only while writing. Comes after the last input.
  std::shared_ptr<const Destinations> Share() {
    if (!shared_) shared_ = std::make_shared<const Destinations>(*this);
    return shared_;
  }

 private:
  std::map<std::pair<dev_t, ino_t>, std::string> inputs_;
  // By file name.
  std::multimap<std::filesystem::path, v1::InputFile> scene_inputs_;
  // The names are there so that most paths need not be resolved.
  std::set<std::filesystem::path> claimed_, claimed_names_;
  std::shared_ptr<const Destinations> shared_;
};

// For a file that the user did not name, and whose name a reader needs.
absl::Status NotOurs(const std::filesystem::path& path);

// For one whose name is free to choose: `path` unless another's file is there, and otherwise the
// like of shot.2.capture.
std::filesystem::path FreeOrOurs(const std::filesystem::path& path,
                                 absl::FunctionRef<bool(const std::filesystem::path&)> is_ours);

}  // namespace spindrift::client
