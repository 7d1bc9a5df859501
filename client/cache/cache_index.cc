// A CacheWriter's index, and which of the frames on the disk belong under it.
#include <absl/strings/str_cat.h>

#include "client/cache/cache_writer.h"
#include "client/cache/index_seal.h"
#include "client/cache/usd_tools.h"
#include "client/output/frame_list.h"
#include "client/output/publish.h"

namespace spindrift::client {

namespace fs = std::filesystem;

std::string CacheWriter::IndexOptions() const {
  return absl::StrCat("up ", context_.space.is_z_up ? "z" : "y", ", unit ",
                      context_.space.unit_metres, ", fps ", context_.shot.fps, ", samples ",
                      samples_);
}

bool CacheWriter::IsUnknown(int32_t frame) const {
  return names_.is_sequence() && !has_outdated_others_ && !outdated_.contains(frame) &&
         !vouched_.contains(frame);
}

std::optional<int32_t> CacheWriter::LastUnknownFrame(int32_t first, int32_t last,
                                                     absl::FunctionRef<bool(int32_t)> skips) const {
  const std::vector<int32_t> frames = names_.FramesOnDisk(first, last);
  const auto found = std::find_if(frames.rbegin(), frames.rend(),
                                  [&](int32_t frame) { return IsUnknown(frame) && !skips(frame); });
  return found == frames.rend() ? std::nullopt : std::optional(*found);
}

void CacheWriter::OutdateOthers() {
  has_outdated_others_ = true;
  index_is_due_ = absl::InfinitePast();
  for (const int32_t frame : names_.FramesOnDisk(last_match_.value_or(first_), last_))
    outdated_.insert(frame);
  // The other simulation may have been longer.
  for (int32_t frame = first_; !last_match_ && frame > INT32_MIN && names_.IsOnDisk(frame - 1);)
    outdated_.insert(--frame);
  for (int32_t frame = last_; frame < INT32_MAX && names_.IsOnDisk(frame + 1);)
    outdated_.insert(++frame);
}

void CacheWriter::NoteComparison(int32_t frame, bool matches, bool is_empty) {
  if (!matches) return OutdateOthers();
  Vouch(frame);
  if (!is_empty && !had_other_options_) last_match_ = std::max(last_match_, std::optional(frame));
}

// Other tasks may have written some of them again.
absl::Status CacheWriter::ReadOutdated() {
  ASSIGN_OR_RETURN(IndexNote note, ReadIndexNote(*format_, names_.stem()));
  if (!note.options.empty() && note.options != IndexOptions()) {
    last_match_.reset();
    OutdateOthers();
  }
  if (!has_outdated_others_) outdated_ = std::move(note.outdated);
  std::erase_if(outdated_,
                [&](int32_t frame) { return vouched_.contains(frame) || !names_.IsOnDisk(frame); });
  return absl::OkStatus();
}

std::vector<int32_t> CacheWriter::CurrentFrames() const {
  std::vector<int32_t> frames = names_.FramesOnDisk(first_, last_);
  std::erase_if(frames, [&](int32_t frame) { return outdated_.contains(frame); });
  return frames;
}

std::string CacheWriter::FindForeignSample() const {
  if (vouched_.empty()) return "";
  for (int count = 2; count <= kMaxSamples; ++count) {
    std::string path = names_.Path(*vouched_.rbegin() - 1.0 + 1.0 / count);
    if (std::error_code error; samples_ % count != 0 && fs::exists(path, error) &&
                               std::ranges::count(SamplePaths(*vouched_.rbegin()), path) == 0)
      return path;
  }
  return "";
}

std::string CacheWriter::DescribeOutdated() const {
  std::set<int32_t> left = outdated_;
  std::erase_if(left, [&](int32_t frame) { return vouched_.contains(frame); });
  const std::string sample = has_outdated_others_ ? FindForeignSample() : "";
  if (left.empty() && sample.empty()) return "";
  const bool is_one = left.size() == 1;
  return absl::StrCat(left.empty() ? "samples such as " + sample + " are"
                      : is_one     ? names_.Path(*left.begin()) + " is"
                               : absl::StrCat("frames ", FrameListText(left.begin(), left.end()),
                                              ", such as ", names_.Path(*left.begin()), ", are"),
                      " left from another simulation or other options",
                      has_index() ? "; " + IndexPaths(*format_, names_.stem())[0] +
                                        " does not list " + (is_one ? "it" : "them")
                                  : "");
}

std::vector<CacheIndex::Entry> CacheWriter::Entries() const {
  const fs::path folder = fs::path(names_.stem()).parent_path();
  std::vector<CacheIndex::Entry> entries;
  for (const int32_t frame : CurrentFrames()) {
    const bool has_samples = frame > first_ && !outdated_.contains(frame - 1);
    for (int sample = has_samples ? 1 : samples_; sample <= samples_; ++sample) {
      const fs::path path = names_.Path(FrameOf(frame, sample));
      if (std::error_code error; sample == samples_ || fs::exists(path, error))
        entries.push_back({FrameOf(frame, sample), path.lexically_relative(folder)});
    }
  }
  return entries;
}

absl::Status CacheWriter::WriteIndexFile(const std::string& path, Fill fill) const {
  std::string text;
  ByteWriter out([&](std::string_view bytes) { return text += bytes, absl::OkStatus(); });
  fill(out);
  RETURN_IF_ERROR(out.Finish());
  const auto write = [&](std::string content) {
    return wire::WriteFile(path, Sealed(*format_, std::move(content), {IndexOptions(), outdated_}));
  };
  if (!format_->is_crate) return write(std::move(text));
  return WriteCrate(
      path, [&](const fs::path& place) { return wire::WriteFile(place, text); },
      [&](const fs::path& crate) {
        ASSIGN_OR_RETURN(std::string packed, wire::ReadFile(crate, INT32_MAX));
        return write(std::move(packed));
      });
}

absl::Status CacheWriter::UpdateIndex() {
  if (!blank_ || !has_index()) return absl::OkStatus();
  const auto write = [&](const std::string& suffix, Fill fill) {
    return WriteIndexFile(names_.stem() + suffix, fill);
  };
  RETURN_IF_ERROR(ReadOutdated());
  // Farm tasks share the index. Whichever writes it last looks again, and so misses no task's
  // frames.
  std::vector<CacheIndex::Entry> listed;
  std::vector<CacheIndex::Entry> there = Entries();
  if (there.empty()) RemoveOutput(IndexPaths(*format_, names_.stem())[0]);
  for (int attempt = 0; attempt < 8 && !there.empty() && there != listed; ++attempt) {
    RETURN_IF_ERROR(format_->write_index(
        {context_, *blank_, there, format_->extension, format_->index_suffix, write}));
    listed = std::exchange(there, Entries());
  }
  return absl::OkStatus();
}

}  // namespace spindrift::client
