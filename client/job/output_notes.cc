#include "client/job/output_notes.h"

#include <absl/strings/str_format.h>

#include "client/output/frame_list.h"
#include "proto/rpc/frame_range.h"

namespace spindrift::client {
namespace {

std::optional<int> IndexOf(const std::string& pattern, const v1::CheckpointHeader& header) {
  const auto noted = std::ranges::find(header.outputs(), pattern);
  if (noted == header.outputs().end()) return std::nullopt;
  return static_cast<int>(noted - header.outputs().begin());
}

std::string FramesOf(const v1::CheckpointHeader& header, int index) {
  return index < header.output_frames_size()
             ? header.output_frames(index)
             : absl::StrFormat("%d-%d", header.scene().start_frame(), header.frame());
}

void Add(const std::vector<v1::FrameRange>& ranges, int64_t first, int64_t last,
         std::set<int32_t>& frames) {
  for (int64_t frame = first; frame <= last; ++frame) {
    if (wire::InRanges(ranges, frame)) frames.insert(frames.end(), static_cast<int32_t>(frame));
  }
}

}  // namespace

bool OutputNotes::LooksDifferent(const v1::CheckpointHeader& header, int index) const {
  return index < header.output_looks_size() &&
         header.output_looks(index) != outputs_->LookOf(header.outputs(index));
}

void OutputNotes::Learn(const v1::CheckpointHeader& header) {
  for (const std::string& pattern : outputs_->patterns()) {
    std::set<int32_t>& known = known_[pattern];
    const std::optional<int> index = IndexOf(pattern, header);
    if (!index || LooksDifferent(header, *index)) continue;
    if (const auto ranges = ParseFrameList(FramesOf(header, *index)); ranges.ok())
      Add(*ranges, header.scene().start_frame(), header.frame(), known);
  }
}

// Files that an earlier run wrote and that are gone, that the user asks for by number, or that a
// movie lacks, are worth going back for. Any other new pattern merely starts where the run does.
bool OutputNotes::CanComplete(const v1::CheckpointHeader& header,
                              std::vector<std::string>& remarks) const {
  for (const std::string& pattern : outputs_->patterns()) {
    const std::optional<int> index = IndexOf(pattern, header);
    if (index && LooksDifferent(header, *index)) {
      remarks = {absl::StrFormat(
          "not resuming from frame %d, because %s had another %s", header.frame(), pattern,
          CacheFormat::Of(pattern) == nullptr ? "camera, resolution or draft label"
                                              : "--up, --unit, --samples or --voxel-size")};
      return false;
    }
    const int32_t start = outputs_->FirstAfterResume(pattern, header.frame());
    const int32_t missing = outputs_->FirstMissing(pattern, start);
    if (index || outputs_->NeedsEveryFrame(pattern)) {
      const int32_t lacking = outputs_->FirstMissing(pattern, start, &known_.at(pattern));
      if (lacking == start) continue;
      remarks = {absl::StrFormat("not resuming from frame %d, because %s lacks frame %d%s",
                                 header.frame(), pattern, lacking,
                                 lacking < missing ? ", but for another run's file" : "")};
      return false;
    }
    if (outputs_->first_frame() >= start) continue;
    remarks.push_back(missing < start
                          ? absl::StrFormat("%s is new and starts at frame %d; for the frames "
                                            "before, run again with --frames %d-%d",
                                            pattern, start, missing, start - 1)
                          : absl::StrFormat("%s is new and starts at frame %d; the files before it "
                                            "are left as another run wrote them",
                                            pattern, start));
  }
  return true;
}

bool OutputNotes::Disown(v1::CheckpointHeader& header) const {
  while (header.output_frames_size() < header.outputs_size())
    header.add_output_frames(FramesOf(header, header.output_frames_size()));
  bool has_changed = false;
  for (const std::string& pattern : outputs_->patterns()) {
    const std::optional<int> index = IndexOf(pattern, header);
    if (!index || !LooksDifferent(header, *index) || header.output_frames(*index).empty()) continue;
    header.set_output_frames(*index, "");
    has_changed = true;
  }
  return has_changed;
}

void OutputNotes::Write(std::optional<int32_t> since, v1::CheckpointHeader& header) {
  for (const std::string& pattern : outputs_->patterns()) {
    std::set<int32_t>& known = known_[pattern];
    const int32_t first =
        since ? outputs_->FirstAfterResume(pattern, *since) : outputs_->first_frame();
    Add(outputs_->frames(), first, header.frame(), known);
    header.add_outputs(pattern);
    header.add_output_looks(outputs_->LookOf(pattern));
    header.add_output_frames(FrameListText(known.begin(), known.upper_bound(header.frame())));
  }
}

}  // namespace spindrift::client
