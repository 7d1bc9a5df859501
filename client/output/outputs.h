// The files that a run's --out patterns and --frames ask for.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "client/output/file_pattern.h"
#include "client/rpc/frame.h"
#include "proto/files/file.h"
#include "spindrift/v1/service.pb.h"

namespace spindrift::client {

// Takes a line for the user that is not an error.
using Notify = std::function<void(const std::string&)>;

class Outputs {
 public:
  // Empty `frames` means all of the scene's. Touches no file.
  static absl::StatusOr<Outputs> Plan(const v1::Scene& scene,
                                      const std::vector<std::string>& patterns,
                                      const std::string& frames);

  const std::vector<v1::FrameRange>& frames() const { return frames_; }
  // Whether the user named the frames.
  bool frames_are_chosen() const { return frames_are_chosen_; }
  int32_t first_frame() const;
  int32_t last_frame() const;
  bool empty() const { return sequences_.empty(); }
  std::vector<std::string> patterns() const;

  // Makes the folders, and fails now if a file could not be written there later.
  absl::Status CheckWritable() const;
  // The first wanted frame before `end` that lacks a file of the given pattern, or `end`.
  int32_t FirstMissing(const std::string& pattern, int32_t end) const;

  // Does nothing for a frame that is not wanted.
  absl::Status Write(const Frame& frame, const Notify& notify);

 private:
  using Writer = absl::Status (*)(const Frame&, std::span<const uint32_t>, wire::AtomicFile&);
  static constexpr int32_t kAllObjects = -1;

  // One file a frame.
  struct Sequence {
    std::string text;
    FilePattern pattern;
    Writer write;
    int32_t object;
    std::string object_name;

    std::string Path(int32_t frame) const { return pattern.Path(frame, object_name); }
  };

  absl::Status AddPattern(const v1::Scene& scene, const std::string& text);

  std::vector<v1::FrameRange> frames_;
  bool frames_are_chosen_ = false;
  std::vector<Sequence> sequences_;
  bool warned_of_ids_ = false;
};

}  // namespace spindrift::client
