// The part of CacheWriter that writes the index, and reports the files that the index leaves out.
#include <absl/strings/str_cat.h>

#include "client/cache/cache_writer.h"
#include "client/cache/index_checksum.h"
#include "client/cache/usd_tools.h"
#include "client/output/frame_list.h"
#include "client/output/publish.h"

namespace spindrift::client {

namespace fs = std::filesystem;

std::string CacheWriter::DescribeForeignFiles(const std::set<int32_t>& frames) const {
  const std::string path = frames.empty() ? foreign_sample_ : names().Path(*frames.begin());
  if (path.empty()) return "";
  const bool is_one = frames.size() == 1;
  return absl::StrCat(frames.empty() ? "files between frames, such as " + path + ", are"
                      : is_one
                          ? path + " is"
                          : absl::StrCat("frames ", FrameListText(frames.begin(), frames.end()),
                                         ", such as ", path, ", are"),
                      " left from another simulation or other options",
                      ReadOrigin(path).is_known() ? "" : ", or cannot be shown to be of this one",
                      has_index() ? "; " + IndexPaths(*format_, names().stem())[0] +
                                        " does not list " + (is_one ? "it" : "them")
                                  : "");
}

std::vector<CacheIndex::Entry> CacheWriter::Entries(FrameLedger::Survey survey) const {
  const fs::path folder = fs::path(names().stem()).parent_path();
  // An nCache's .xml holds only a range, and Maya plays every file in that range.
  if (format_->naming == CacheFormat::Naming::kNCache) {
    const auto next = survey.foreign.upper_bound(ledger_.last_written().value());
    std::erase_if(survey.own,
                  [&](int32_t frame) { return survey.foreign.upper_bound(frame) != next; });
  }
  std::vector<CacheIndex::Entry> entries;
  for (const int32_t frame : survey.own) {
    if (!ledger_.IsInRange(frame)) continue;
    const Origin origin = samples_ > 1 ? ReadOrigin(names().Path(frame)) : Origin();
    // A sample lies between two frames, so it must agree with the earlier frame too.
    const auto follows = [&](const Origin& earlier) {
      return earlier.scene.empty() || origin.scene.empty() || origin.previous_hash == 0 ||
             earlier.hash == origin.previous_hash;
    };
    const bool has_samples = samples_ > 1 && ledger_.IsInRange(frame - int64_t{1}) &&
                             !survey.foreign.contains(frame - 1) &&
                             follows(ReadOrigin(names().Path(frame - 1)));
    for (int sample = has_samples ? 1 : samples_; sample <= samples_; ++sample) {
      const fs::path path = names().Path(FrameOf(frame, sample));
      if (std::error_code error;
          sample == samples_ || (fs::exists(path, error) && LeadsUpTo(ReadOrigin(path), origin)))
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
  if (!format_->is_crate) return wire::WriteFile(path, WithChecksum(*format_, text));
  return WriteCrate(
      path, [&](const fs::path& place) { return wire::WriteFile(place, text); },
      [&](const fs::path& crate) {
        ASSIGN_OR_RETURN(const std::string packed, wire::ReadFile(crate, INT32_MAX));
        return wire::WriteFile(path, WithChecksum(*format_, packed));
      });
}

absl::Status CacheWriter::UpdateIndex(FrameLedger::Survey& survey) {
  // Other tasks may go on adding frames for ever. The last of them then completes the index.
  constexpr int kMaxAttempts = 8;
  const auto write = [&](const std::string& suffix, Fill fill) {
    return WriteIndexFile(names().stem() + suffix, fill);
  };
  RETURN_IF_ERROR(CheckIndexIsOurs(*format_, names()));
  // Farm tasks share the index. Each looks at the disk again after writing it, so the last writer
  // misses no task's frames.
  std::vector<CacheIndex::Entry> listed;
  std::vector<CacheIndex::Entry> on_disk = Entries(survey);
  if (on_disk.empty()) RemoveOutput(IndexPaths(*format_, names().stem())[0]);
  for (int attempt = 0; attempt < kMaxAttempts && !on_disk.empty() && on_disk != listed;
       ++attempt) {
    RETURN_IF_ERROR(format_->write_index(
        {context_, schema_.value(), on_disk, format_->extension, format_->index_suffix, write}));
    survey = ledger_.SurveyDisk();
    listed = std::exchange(on_disk, Entries(survey));
  }
  return absl::OkStatus();
}

absl::Status CacheWriter::Finish(const Notify& report_foreign) {
  if (!ledger_.last_written() || !names().is_sequence()) return absl::OkStatus();
  FrameLedger::Survey survey = ledger_.SurveyDisk();
  absl::Status updated = has_index() ? UpdateIndex(survey) : absl::OkStatus();
  if (const std::string line = DescribeForeignFiles(survey.foreign); !line.empty())
    report_foreign(line);
  return updated;
}

}  // namespace spindrift::client
