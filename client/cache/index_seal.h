// The last line of a cache's index. Nobody named that file, so a checksum in this line shows that
// it is ours and unchanged, and may be replaced.
#pragma once

#include <optional>
#include <set>

#include "client/cache/format.h"

namespace spindrift::client {

// What else the line holds.
struct IndexNote {
  bool operator==(const IndexNote&) const = default;

  // Those of the frames that it lists. Empty where they are not known.
  std::string options;
  // Frames on the disk that are of another simulation or other options, and so are not listed.
  std::set<int32_t> outdated;
};

// The index, and a USD root layer's manifest after it. `stem` is CacheNames::stem.
std::vector<std::string> IndexPaths(const CacheFormat& format, const std::string& stem);

std::string Sealed(const CacheFormat& format, std::string content, const IndexNote& note);

// An empty note where there is no index. INVALID_ARGUMENT where one of the files is not ours.
absl::StatusOr<IndexNote> ReadIndexNote(const CacheFormat& format, const std::string& stem);

}  // namespace spindrift::client
