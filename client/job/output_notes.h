// What a folder's checkpoints know of a run's output files. That a file is there does not show
// which scene or options made it, or that it is whole. So each checkpoint has a checksum for every
// frame that runs with its folder wrote, and a resume reads the files again.
#pragma once

#include <map>
#include <set>

#include "client/output/outputs.h"

namespace spindrift::client {

class OutputNotes {
 public:
  // `outputs` must outlive it.
  explicit OutputNotes(Outputs& outputs) : outputs_(&outputs) {}

  // Takes in the checksums of a checkpoint of this scene, as far as the files on the disk bear them
  // out.
  void Learn(const v1::CheckpointHeader& header);
  // For one without checksums, after all that have them. What it learns holds only if the run then
  // resumes from that checkpoint, and finds its frame in the files of the `unverified` patterns.
  void LearnWithoutDigests(const v1::CheckpointHeader& header,
                           std::filesystem::file_time_type saved);
  // Tells the outputs which files are known to be this simulation's.
  void VouchForKnown() const;
  // The patterns with files that were accepted without a checksum.
  const std::set<std::string>& unverified() const { return unverified_; }
  // Whether the outputs can be completed from there. `remarks` are for the user, either way.
  bool CanComplete(const v1::CheckpointHeader& header, std::vector<std::string>& remarks) const;
  // Takes out of a header without checksums the files that this run would overwrite with another
  // look. Returns whether there were any.
  bool Disown(v1::CheckpointHeader& header) const;
  // This run has just written a frame, and with `after_previous` the samples before it.
  void Record(const v1::FrameHeader& header, bool after_previous);
  // Fills in a new checkpoint.
  void Write(v1::CheckpointHeader& header) const;

 private:
  // Of one pattern at one frame. Each is zero where its files are missing, or are not this run's.
  struct Digests {
    uint64_t files = 0, samples = 0;
  };
  using ByFrame = std::map<int32_t, Digests>;

  bool LooksDifferent(const v1::CheckpointHeader& header, int index) const;
  // As they were when this was first asked.
  const Digests& OnDisk(const std::string& pattern, int32_t frame);
  void Accept(const std::string& pattern, int32_t frame, const Digests& expected);
  void LearnWithoutDigests(const std::string& pattern, const v1::CheckpointHeader& header,
                           int index, std::filesystem::file_time_type saved);
  // The first wanted frame before `end` whose files, or the samples after them, are not known.
  int32_t FirstUnknown(const std::string& pattern, int32_t end) const;

  Outputs* outputs_;
  // By pattern.
  std::map<std::string, ByFrame> on_disk_, known_;
  std::map<std::string, std::set<int32_t>> has_digest_, newer_than_checkpoint_;
  std::set<std::string> unverified_;
};

}  // namespace spindrift::client
