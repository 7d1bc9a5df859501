// The checksum on the last line of a cache's index. The user did not name the index file, so it may
// be replaced only if this checksum shows that we wrote it and that nobody has edited it.
#pragma once

#include "client/cache/cache_names.h"

namespace spindrift::client {

// Returns the index's path, followed for USD by the manifest's. `stem` is CacheNames::stem.
std::vector<std::string> IndexPaths(const CacheFormat& format, const std::string& stem);

std::string WithChecksum(const CacheFormat& format, const std::string& content);

// Returns INVALID_ARGUMENT if one of those files exists and is not an unedited file of ours.
absl::Status CheckIndexIsOurs(const CacheFormat& format, const CacheNames& names);

}  // namespace spindrift::client
