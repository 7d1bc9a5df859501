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
  // Adds a file that the command reads.
  void AddInput(const std::filesystem::path& path);
  // Adds one of the scene's files. A file elsewhere with the same name and first bytes is protected
  // too.
  void AddInput(const v1::InputFile& file);
  // Fails if the output is an input, under any spelling or link, or has already been claimed.
  absl::Status Check(const std::filesystem::path& output) const;
  // Does the same check, and then claims the path. A device may be claimed many times.
  absl::Status Claim(const std::filesystem::path& output);
  // Returns a copy, for checking files that are discovered only while writing. Call it after the
  // last input is added.
  std::shared_ptr<const Destinations> Snapshot() {
    if (!snapshot_) snapshot_ = std::make_shared<const Destinations>(*this);
    return snapshot_;
  }

 private:
  std::map<std::pair<dev_t, ino_t>, std::string> inputs_;
  // The key is the file's name without its folder.
  std::multimap<std::filesystem::path, v1::InputFile> scene_inputs_;
  // The bare names are kept so that most paths need not be resolved.
  std::set<std::filesystem::path> claimed_, claimed_names_;
  std::shared_ptr<const Destinations> snapshot_;
};

// Returns the error for someone else's file, which the user did not name but whose name the format
// needs.
absl::Status ForeignFileError(const std::filesystem::path& path);

// For a file whose name we may choose, returns `path` unless someone else's file is there, and
// otherwise a numbered name such as shot.2.capture.
std::filesystem::path UnusedOrOwnPath(
    const std::filesystem::path& path,
    absl::FunctionRef<bool(const std::filesystem::path&)> is_ours);

}  // namespace spindrift::client
