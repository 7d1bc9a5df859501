#include "client/cache/index_checksum.h"

#include <absl/strings/match.h>
#include <absl/strings/str_format.h>

#include "client/cache/version1_index.h"
#include "client/output/destinations.h"
#include "client/output/file_content.h"

namespace spindrift::client {
namespace {

constexpr const char* kChecksumNotice = "Spindrift rewrites this file unless it is edited";
constexpr int64_t kMaxIndexBytes = int64_t{4} << 30;

bool IsUsd(const CacheFormat& format) { return format.write_index == WriteUsdRoot; }

// The line is safe at the end of a USD crate too, whose reader finds its sections by offset.
std::string ChecksumLine(const CacheFormat& format, std::string_view content) {
  const std::string text = absl::StrFormat("%s; %016x", kChecksumNotice, DigestOf(content));
  return IsUsd(format) ? "# " + text + "\n" : "<!-- " + text + " -->\n";
}

bool HasValidChecksum(const CacheFormat& format, std::string_view file) {
  const size_t end = file.size() - std::min(file.size(), ChecksumLine(format, "").size());
  return file.substr(end) == ChecksumLine(format, file.substr(0, end));
}

}  // namespace

std::vector<std::string> IndexPaths(const CacheFormat& format, const std::string& stem) {
  if (!IsUsd(format)) return {stem + format.index_suffix};
  return {stem + format.index_suffix, stem + ".manifest" + format.extension};
}

std::string WithChecksum(const CacheFormat& format, const std::string& content) {
  return content + ChecksumLine(format, content);
}

absl::Status CheckIndexIsOurs(const CacheFormat& format, const CacheNames& names) {
  const std::vector<std::string> paths = IndexPaths(format, names.stem());
  bool is_crate_without_checksum = false;
  for (const std::string& path : paths) {
    if (std::error_code error; !std::filesystem::exists(path, error)) continue;
    const std::string text =
        OpenIfFile(path).is_open() ? wire::ReadFile(path, kMaxIndexBytes).value_or("") : "";
    const bool has_checksum = HasValidChecksum(format, text);
    // OpenUSD drops a crate's checksum line when it saves an edit, but the manifest keeps its own.
    if (has_checksum && is_crate_without_checksum) return ForeignFileError(paths[0]);
    if (!has_checksum && !is_crate_without_checksum &&
        (absl::StrContains(text, kChecksumNotice) ||
         !IsUneditedVersion1Index(format, names, path, text)))
      return ForeignFileError(path);
    is_crate_without_checksum = !has_checksum && format.is_crate;
  }
  return absl::OkStatus();
}

}  // namespace spindrift::client
