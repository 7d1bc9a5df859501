#include "client/job/output_verifier.h"

#include <absl/strings/str_format.h>

#include "client/output/file_content.h"
#include "client/output/frame_list.h"
#include "proto/rpc/frame_range.h"

namespace spindrift::client {
namespace {

namespace fs = std::filesystem;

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

bool IsMarked(const std::string& path) { return ReadOrigin(path).is_known(); }

// Returns the newest modification time among the files that exist.
fs::file_time_type WriteTimeOf(const std::vector<std::string>& paths) {
  fs::file_time_type newest = fs::file_time_type::min();
  std::error_code error;
  for (const std::string& path : paths) newest = std::max(newest, fs::last_write_time(path, error));
  return newest;
}

// Detects truncation for a checkpoint that has no checksums. A file in a format that we cannot read
// is judged by its last bytes.
bool IsComplete(const std::string& path) {
  if (CacheFormat::ToRead(path).ok()) return ReadCache(path).ok();
  if (IsMarked(path) && CacheFormat::Of(path)->has_origin_last) return true;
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

bool OutputVerifier::SettingsDiffer(const v1::CheckpointHeader& header, int index) const {
  return index < header.output_looks_size() &&
         header.output_looks(index) != outputs_->SettingsOf(header.outputs(index));
}

const OutputVerifier::Digests& OutputVerifier::OnDisk(const std::string& pattern, int32_t frame) {
  const auto [entry, is_new] = on_disk_[pattern].try_emplace(frame);
  if (is_new) {
    entry->second = {DigestOfFiles(outputs_->FilesOf(pattern, frame)).value_or(0),
                     DigestOfFiles(outputs_->SamplesOf(pattern, frame)).value_or(0)};
  }
  return entry->second;
}

void OutputVerifier::Accept(const std::string& pattern, int32_t frame, const Digests& expected) {
  const Digests& found = OnDisk(pattern, frame);
  if (found.files == 0 || found.files != expected.files) return;
  Digests& known = known_[pattern][frame];
  known.files = found.files;
  if (found.samples == expected.samples) known.samples = found.samples;
}

void OutputVerifier::MarkOutputsVerified() const {
  for (const auto& [pattern, frames] : known_) {
    for (const auto& [frame, digests] : frames) outputs_->MarkVerified(pattern, frame);
  }
}

// The run that saved such a checkpoint wrote unmarked files, and wrote them before the checkpoint.
// So a marked file is from a later run, and is of this simulation only if its hashes chain up to
// the checkpoint. An unmarked file is from a later run if it is newer than the checkpoint.
void OutputVerifier::VerifyWithoutDigests(const std::string& pattern,
                                          const v1::CheckpointHeader& header, int index,
                                          fs::file_time_type saved) {
  const auto ranges = ParseFrameList(FramesOf(header, index));
  if (!ranges.ok()) return;
  // The cache file of the checkpoint's own frame will be compared with the checkpoint. If that file
  // is newer, both have been copied, and the file's time is the better reference.
  if (const std::vector<std::string> own = outputs_->FilesOf(pattern, header.frame());
      CacheFormat::Of(pattern) != nullptr && outputs_->Wants(header.frame()) &&
      outputs_->FirstAfterResume(pattern, header.frame()) == header.frame() &&
      std::ranges::none_of(own, IsMarked))
    saved = std::max(saved, WriteTimeOf(own));
  std::optional<uint64_t> hash = header.hash();
  for (int64_t each = header.frame(); each >= header.scene().start_frame(); --each) {
    const auto frame = static_cast<int32_t>(each);
    const std::vector<std::string> files = outputs_->FilesOf(pattern, frame);
    const bool leads_up = hash && outputs_->FilesHaveState(pattern, frame, *hash);
    // A frame with no particles may follow any other.
    hash = !leads_up ? std::nullopt : *hash == 0 ? hash : ReadOrigin(files[0]).previous_hash;
    if (!wire::InRanges(*ranges, frame) || has_digest_[pattern].contains(frame) ||
        known_[pattern].contains(frame) || (!leads_up && std::ranges::any_of(files, IsMarked)) ||
        !std::ranges::all_of(files, IsComplete))
      continue;
    if (!leads_up && WriteTimeOf(files) > saved) {
      newer_than_checkpoint_[pattern].insert(frame);
      continue;
    }
    Accept(pattern, frame, OnDisk(pattern, frame));
    unverified_.insert(pattern);
  }
}

void OutputVerifier::VerifyWithoutDigests(const v1::CheckpointHeader& header,
                                          fs::file_time_type saved) {
  for (const std::string& pattern : outputs_->patterns()) {
    const std::optional<int> index = IndexOf(pattern, header);
    if (index && *index >= header.output_digests_size() && !SettingsDiffer(header, *index))
      VerifyWithoutDigests(pattern, header, *index, saved);
  }
}

// Checksums cover only content, so they also verify a pattern that is spelled differently or has
// moved.
void OutputVerifier::Verify(const v1::CheckpointHeader& header) {
  for (const std::string& pattern : outputs_->patterns()) {
    for (int index = 0; index < header.output_digests_size(); ++index) {
      if (index < header.output_looks_size() &&
          header.output_looks(index) != outputs_->SettingsOf(pattern))
        continue;
      const v1::OutputDigests& all = header.output_digests(index);
      for (int i = 0; i < std::min({all.frames_size(), all.files_size(), all.samples_size()}); ++i)
        Accept(pattern, all.frames(i), {all.files(i), all.samples(i)});
      has_digest_[pattern].insert(all.frames().begin(), all.frames().end());
    }
  }
}

int32_t OutputVerifier::FirstUnknown(const std::string& pattern, int32_t end) const {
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

// A new pattern simply starts at the frame where the run resumes. The run goes back for any other
// frame that is missing, or that another run has overwritten.
bool OutputVerifier::CanComplete(const v1::CheckpointHeader& header,
                                 std::vector<std::string>& notices) const {
  for (const std::string& pattern : outputs_->patterns()) {
    const std::optional<int> index = IndexOf(pattern, header);
    if (index && SettingsDiffer(header, *index)) {
      notices = {absl::StrFormat("not resuming from frame %d, because %s had another %s",
                                 header.frame(), pattern,
                                 CacheFormat::Of(pattern) == nullptr
                                     ? "camera, resolution or draft label"
                                     : "--up, --unit, --samples, --voxel-size or --surface- flag")};
      return false;
    }
    const int32_t start = outputs_->FirstAfterResume(pattern, header.frame());
    const int32_t missing = FirstUnknown(pattern, start);
    if (missing == start) continue;
    bool is_new = !index && !outputs_->NeedsEveryFrame(pattern);
    for (int32_t frame = missing; is_new && frame < start; ++frame)
      is_new = std::ranges::none_of(outputs_->FilesOf(pattern, frame), Exists);
    if (is_new) {
      notices.push_back(absl::StrFormat(
          "%s is new and starts at frame %d; for the frames before, run again with --frames %d-%d",
          pattern, start, missing, start - 1));
      continue;
    }
    const bool is_newer = newer_than_checkpoint_.contains(pattern) &&
                          newer_than_checkpoint_.at(pattern).contains(missing);
    const bool is_there = std::ranges::all_of(outputs_->FilesOf(pattern, missing), Exists) &&
                          !(known_.contains(pattern) && known_.at(pattern).contains(missing));
    notices = {absl::StrFormat(
        "not resuming from frame %d, because %s", header.frame(),
        is_newer   ? absl::StrFormat("frame %d of %s is newer than that checkpoint, which has no "
                                       "checksums, and may be another run's",
                                     missing, pattern)
        : is_there ? absl::StrFormat("frame %d of %s is damaged or another run's", missing, pattern)
                   : absl::StrFormat("%s lacks frame %d", pattern, missing))};
    return false;
  }
  return true;
}

bool OutputVerifier::InvalidateOverwritten(v1::CheckpointHeader& header) const {
  if (!header.output_digests().empty()) return false;
  while (header.output_frames_size() < header.outputs_size())
    header.add_output_frames(FramesOf(header, header.output_frames_size()));
  bool has_changed = false;
  for (const std::string& pattern : outputs_->patterns()) {
    const std::optional<int> index = IndexOf(pattern, header);
    if (!index || !SettingsDiffer(header, *index) || header.output_frames(*index).empty()) continue;
    header.set_output_frames(*index, "");
    has_changed = true;
  }
  return has_changed;
}

void OutputVerifier::Record(const v1::FrameHeader& header, bool after_previous) {
  const int32_t frame = header.frame();
  if (!outputs_->Wants(frame)) return;
  for (const std::string& pattern : outputs_->patterns()) {
    // The frame that a run resumes at has no contacts, so any contacts file for it is not this
    // run's.
    if (!header.has_contacts() && outputs_->FirstAfterResume(pattern, frame) > frame) continue;
    Digests& known = known_[pattern][frame];
    known.files = DigestOfFiles(outputs_->FilesOf(pattern, frame)).value_or(0);
    if (after_previous && outputs_->Wants(int64_t{frame} - 1))
      known.samples = DigestOfFiles(outputs_->SamplesOf(pattern, frame)).value_or(0);
  }
}

void OutputVerifier::Write(v1::CheckpointHeader& header) const {
  for (const std::string& pattern : outputs_->patterns()) {
    header.add_outputs(pattern);
    header.add_output_looks(outputs_->SettingsOf(pattern));
    v1::OutputDigests& all = *header.add_output_digests();
    for (const auto& [frame, digests] : known_.contains(pattern) ? known_.at(pattern) : ByFrame()) {
      if (frame > header.frame() || digests.files == 0) continue;
      all.add_frames(frame);
      all.add_files(digests.files);
      all.add_samples(digests.samples);
    }
  }
}

}  // namespace spindrift::client
