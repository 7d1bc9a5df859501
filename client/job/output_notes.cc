#include "client/job/output_notes.h"

#include <absl/strings/str_format.h>

#include "client/output/file_content.h"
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

// For a checkpoint without checksums. A file in a format that we do not read is judged by its end.
bool IsWhole(const std::string& path) {
  if (CacheFormat::ToRead(path).ok()) return ReadCache(path).ok();
  static const std::map<std::string, std::string> endings = {{".usd", "\n}\n"},
                                                             {".usda", "\n}\n"},
                                                             {".vtp", "</VTKFile>\n"},
                                                             {".json", "}\n"},
                                                             {".png", "IEND\xAE\x42\x60\x82"}};
  const auto ending = endings.find(std::filesystem::path(path).extension());
  return ending == endings.end() ||
         wire::ReadFile(path, INT64_MAX).value_or("").ends_with(ending->second);
}

bool Exists(const std::string& path) {
  std::error_code error;
  return std::filesystem::exists(path, error);
}

}  // namespace

bool OutputNotes::LooksDifferent(const v1::CheckpointHeader& header, int index) const {
  return index < header.output_looks_size() &&
         header.output_looks(index) != outputs_->LookOf(header.outputs(index));
}

const OutputNotes::Digests& OutputNotes::OnDisk(const std::string& pattern, int32_t frame) {
  const auto [entry, is_new] = on_disk_[pattern].try_emplace(frame);
  if (is_new) {
    entry->second = {DigestOfFiles(outputs_->FilesOf(pattern, frame)).value_or(0),
                     DigestOfFiles(outputs_->SamplesOf(pattern, frame)).value_or(0)};
  }
  return entry->second;
}

void OutputNotes::Accept(const std::string& pattern, int32_t frame, const Digests& expected) {
  const Digests& found = OnDisk(pattern, frame);
  if (found.files == 0 || found.files != expected.files) return;
  Digests& known = known_[pattern][frame];
  known.files = found.files;
  if (found.samples == expected.samples) known.samples = found.samples;
  outputs_->Vouch(pattern, frame);
}

// The run that saved it wrote no links. So a PLY with one is a later run's, and is of this
// simulation only if it leads up to the checkpoint.
void OutputNotes::LearnWithoutDigests(const std::string& pattern,
                                      const v1::CheckpointHeader& header, int index) {
  const auto ranges = ParseFrameList(FramesOf(header, index));
  if (!ranges.ok() || outputs_->HasOutdated(pattern)) return;
  uint64_t hash = header.hash();
  for (int64_t each = header.frame(); each >= header.scene().start_frame(); --each) {
    const auto frame = static_cast<int32_t>(each);
    const std::vector<std::string> files = outputs_->FilesOf(pattern, frame);
    const FrameLink link = ReadPlyHeader(files[0]).value_or(CacheFile()).link;
    const bool may_be_own = link.hash == 0 || link.hash == hash;
    hash = may_be_own ? link.previous_hash : 0;
    if (!may_be_own || !wire::InRanges(*ranges, frame) || has_digest_[pattern].contains(frame) ||
        known_[pattern].contains(frame) || !std::ranges::all_of(files, IsWhole))
      continue;
    Accept(pattern, frame, OnDisk(pattern, frame));
    unverified_.insert(pattern);
  }
}

// Checksums are of content, so they also serve a pattern that is spelled otherwise, or has moved.
void OutputNotes::Learn(const v1::CheckpointHeader& header) {
  for (const std::string& pattern : outputs_->patterns()) {
    for (int index = 0; index < header.outputs_size(); ++index) {
      if (index < header.output_looks_size() &&
          header.output_looks(index) != outputs_->LookOf(pattern))
        continue;
      if (index >= header.output_digests_size()) {
        if (header.outputs(index) == pattern) LearnWithoutDigests(pattern, header, index);
        continue;
      }
      const v1::OutputDigests& all = header.output_digests(index);
      for (int i = 0; i < std::min({all.frames_size(), all.files_size(), all.samples_size()}); ++i)
        Accept(pattern, all.frames(i), {all.files(i), all.samples(i)});
      has_digest_[pattern].insert(all.frames().begin(), all.frames().end());
    }
  }
}

int32_t OutputNotes::FirstUnknown(const std::string& pattern, int32_t end) const {
  const auto known = known_.find(pattern);
  const auto at = [&](int32_t frame) {
    return known != known_.end() && known->second.contains(frame) ? known->second.at(frame)
                                                                  : Digests();
  };
  const bool has_samples = !outputs_->SamplesOf(pattern, end).empty();
  for (int32_t frame = outputs_->first_frame(); frame < end; ++frame) {
    if (outputs_->Wants(frame) &&
        (at(frame).files == 0 ||
         (has_samples && outputs_->Wants(frame + 1) && at(frame + 1).samples == 0)))
      return frame;
  }
  return end;
}

// A new pattern merely starts where the run does. The run goes back for any other frame that is
// lacking, and for one whose place another run's file has taken.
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
    const int32_t lacking = FirstUnknown(pattern, start);
    if (lacking == start) continue;
    bool is_new = !index && !outputs_->NeedsEveryFrame(pattern);
    for (int32_t frame = lacking; is_new && frame < start; ++frame)
      is_new = std::ranges::none_of(outputs_->FilesOf(pattern, frame), Exists);
    if (is_new) {
      remarks.push_back(absl::StrFormat(
          "%s is new and starts at frame %d; for the frames before, run again with --frames %d-%d",
          pattern, start, lacking, start - 1));
      continue;
    }
    const bool is_there = std::ranges::all_of(outputs_->FilesOf(pattern, lacking), Exists) &&
                          !(known_.contains(pattern) && known_.at(pattern).contains(lacking));
    remarks = {absl::StrFormat(
        "not resuming from frame %d, because %s", header.frame(),
        is_there ? absl::StrFormat("frame %d of %s is damaged or another run's", lacking, pattern)
                 : absl::StrFormat("%s lacks frame %d", pattern, lacking))};
    return false;
  }
  return true;
}

bool OutputNotes::Disown(v1::CheckpointHeader& header) const {
  if (!header.output_digests().empty()) return false;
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

void OutputNotes::Record(const v1::FrameHeader& header, bool after_previous) {
  const int32_t frame = header.frame();
  if (!outputs_->Wants(frame)) return;
  for (const std::string& pattern : outputs_->patterns()) {
    // The frame that a run resumes at has no contacts, so whatever file is there is not this run's.
    if (!header.has_contacts() && outputs_->FirstAfterResume(pattern, frame) > frame) continue;
    Digests& known = known_[pattern][frame];
    known.files = DigestOfFiles(outputs_->FilesOf(pattern, frame)).value_or(0);
    if (after_previous && outputs_->Wants(int64_t{frame} - 1))
      known.samples = DigestOfFiles(outputs_->SamplesOf(pattern, frame)).value_or(0);
  }
}

void OutputNotes::Write(v1::CheckpointHeader& header) const {
  for (const std::string& pattern : outputs_->patterns()) {
    header.add_outputs(pattern);
    header.add_output_looks(outputs_->LookOf(pattern));
    v1::OutputDigests& all = *header.add_output_digests();
    for (const auto& [frame, digests] : known_.contains(pattern) ? known_.at(pattern) : ByFrame()) {
      if (frame > header.frame() || digests.files == 0) continue;
      all.add_frames(frame);
      all.add_files(digests.files);
      all.add_samples(digests.samples);
    }
    const std::set<int32_t> frames(all.frames().begin(), all.frames().end());
    header.add_output_frames(FrameListText(frames.begin(), frames.end()));
  }
}

}  // namespace spindrift::client
