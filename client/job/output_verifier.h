// Verifies a run's output files against its checkpoints. That a file exists does not show which
// scene or options made it, or that it is complete. So each checkpoint has a checksum for every
// frame that runs with its folder have written, and a resumed run reads the files again.
#pragma once

#include <map>
#include <set>

#include "client/output/outputs.h"

namespace spindrift::client {

class OutputVerifier {
 public:
  // `outputs` must outlive the verifier.
  explicit OutputVerifier(Outputs& outputs) : outputs_(&outputs) {}

  // Accepts each file that matches its checksum in a checkpoint of this scene.
  void Verify(const v1::CheckpointHeader& header);
  // Handles a checkpoint that has no checksums. Call it after all those that have them. Its result
  // holds only if the run then resumes from that checkpoint, and finds the checkpoint's frame in
  // the files of the `unverified` patterns.
  void VerifyWithoutDigests(const v1::CheckpointHeader& header,
                            std::filesystem::file_time_type saved);
  // Tells the outputs which files are known to be this simulation's.
  void MarkOutputsVerified() const;
  // The patterns with files that were accepted without a checksum.
  const std::set<std::string>& unverified() const { return unverified_; }
  // Returns whether the outputs can be completed from that checkpoint. Either way, `notices` gets
  // lines for the user.
  bool CanComplete(const v1::CheckpointHeader& header, std::vector<std::string>& notices) const;
  // For a header without checksums, removes its record of the files that this run would overwrite
  // with other settings. Returns whether there were any.
  bool InvalidateOverwritten(v1::CheckpointHeader& header) const;
  // Records that this run has just written a frame, and with `after_previous` the samples before
  // it.
  void Record(const v1::FrameHeader& header, bool after_previous);
  // Adds the patterns, their settings and their checksums to a new checkpoint's header.
  void Write(v1::CheckpointHeader& header) const;

 private:
  // The checksums of one pattern at one frame. Each is zero if its files are missing or are not
  // ours.
  struct Digests {
    uint64_t files = 0, samples = 0;
  };
  using ByFrame = std::map<int32_t, Digests>;

  bool SettingsDiffer(const v1::CheckpointHeader& header, int index) const;
  // Returns the files' checksums as they were at the first call for that frame.
  const Digests& OnDisk(const std::string& pattern, int32_t frame);
  void Accept(const std::string& pattern, int32_t frame, const Digests& expected);
  void VerifyWithoutDigests(const std::string& pattern, const v1::CheckpointHeader& header,
                            int index, std::filesystem::file_time_type saved);
  // Returns the first wanted frame before `end` whose files, or following samples, are not
  // verified.
  int32_t FirstUnknown(const std::string& pattern, int32_t end) const;

  Outputs* outputs_;
  // The key of each of these maps is the pattern.
  std::map<std::string, ByFrame> on_disk_, known_;
  std::map<std::string, std::set<int32_t>> has_digest_, newer_than_checkpoint_;
  std::set<std::string> unverified_;
};

}  // namespace spindrift::client
