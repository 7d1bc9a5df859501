#include "client/cache/index_seal.h"

#include <regex>

#include <absl/strings/match.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "client/cache/usd_tools.h"
#include "client/output/destinations.h"
#include "client/output/file_content.h"
#include "client/output/frame_list.h"

namespace spindrift::client {
namespace {

constexpr const char* kMark = "Spindrift rewrites this file unless it is edited";
constexpr int64_t kMaxIndexBytes = int64_t{4} << 30;

bool IsUsd(const CacheFormat& format) { return format.write_index == WriteUsdRoot; }

// A crate's reader finds its sections by their offsets, and never sees the line.
std::string SealOf(const CacheFormat& format, std::string_view content, const std::string& note) {
  const std::string text =
      absl::StrFormat("%s; %s; %016x", kMark, note, DigestOf(content) ^ DigestOf(note));
  return IsUsd(format) ? "# " + text + "\n" : "<!-- " + text + " -->\n";
}

std::optional<IndexNote> Unseal(const CacheFormat& format, std::string_view file) {
  const size_t mark = file.rfind(kMark);
  const size_t opening = IsUsd(format) ? 2 : 5;
  if (mark == std::string::npos || mark < opening) return std::nullopt;
  const std::vector<std::string> parts = absl::StrSplit(std::string(file.substr(mark)), "; ");
  if (parts.size() != 4 ||
      file.substr(mark - opening) !=
          SealOf(format, file.substr(0, mark - opening), parts[1] + "; " + parts[2]))
    return std::nullopt;
  IndexNote note{parts[1]};
  const std::string list = absl::StrReplaceAll(parts[2], {{"outdated ", ""}, {"~", "-"}});
  for (const v1::FrameRange& range : ParseFrameList(list).value_or(std::vector<v1::FrameRange>())) {
    for (int64_t frame = range.first(); frame <= range.last(); frame += range.step())
      note.outdated.insert(static_cast<int32_t>(frame));
  }
  return note;
}

// Version 1 of the indexes has no seal, and is known by a layout that other writers do not keep.
bool IsUnsealedIndex(const CacheFormat& format, const std::string& path, const std::string& text) {
  static const std::regex xml_line(
      R"re(<\?xml version="1.0"\?>|</?(Autodesk_Cache_File|Collection)>|</VTKFile>|)re"
      R"re(<VTKFile type="Collection" version="0.1">|<DataSet timestep="[^"]+" part="0" file="[^"]+"/>|)re"
      R"re(  <(cacheType Type="OneFilePerFrame"|time|cacheTimePerFrame|cacheVersion) [^>]+/>|)re"
      R"re(  </?Channels>|    <channel\d+ ChannelName=[^>]+/>|)re");
  constexpr const char* kUsdStart = "#usda 1.0\n(\n    defaultPrim = \"World\"\n    upAxis = ";
  constexpr const char* kManifest = "\n            asset manifestAssetPath = @./";
  if (absl::StrContains(text, kMark)) return false;
  if (format.is_crate) return absl::StrContains(CrateAsText(path).value_or(""), kManifest);
  if (IsUsd(format)) {
    return text.starts_with(kUsdStart) && text.ends_with("    }\n}\n") &&
           (absl::StrContains(text, kManifest) || !absl::StrContains(text, "startTimeCode"));
  }
  const std::vector<std::string> lines = absl::StrSplit(text, '\n');
  return lines.size() > 5 && std::ranges::all_of(lines, [](const std::string& line) {
           return line.size() < 5000 && std::regex_match(line, xml_line);
         });
}

}  // namespace

std::vector<std::string> IndexPaths(const CacheFormat& format, const std::string& stem) {
  if (!IsUsd(format)) return {stem + format.index_suffix};
  return {stem + format.index_suffix, stem + ".manifest" + format.extension};
}

std::string Sealed(const CacheFormat& format, std::string content, const IndexNote& note) {
  // An XML comment cannot have two hyphens together.
  const std::string list = absl::StrReplaceAll(
      FrameListText(note.outdated.begin(), note.outdated.end()), {{"--", "-~"}});
  content += SealOf(format, content, note.options + "; outdated " + (list.empty() ? "none" : list));
  return content;
}

absl::StatusOr<IndexNote> ReadIndexNote(const CacheFormat& format, const std::string& stem) {
  const std::vector<std::string> paths = IndexPaths(format, stem);
  IndexNote note;
  bool is_unsealed_crate = false;
  for (const std::string& path : paths) {
    if (std::error_code error; !std::filesystem::exists(path, error)) continue;
    const std::string text =
        OpenIfFile(path).is_open() ? wire::ReadFile(path, kMaxIndexBytes).value_or("") : "";
    const std::optional<IndexNote> found = Unseal(format, text);
    // OpenUSD drops a crate's seal when it saves an edit, but the manifest keeps its own.
    if (found && is_unsealed_crate) return NotOurs(paths[0]);
    if (!found && !is_unsealed_crate && !IsUnsealedIndex(format, path, text)) return NotOurs(path);
    if (found && path == paths[0]) note = *found;
    is_unsealed_crate = !found && format.is_crate;
  }
  return note;
}

}  // namespace spindrift::client
