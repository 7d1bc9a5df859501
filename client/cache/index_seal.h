// The last line of a cache's index. Nobody named that file, so a checksum in this line shows that
// it is ours and unchanged, and may be replaced.
#pragma once

#include "client/cache/cache_names.h"

namespace spindrift::client {

// The index, and a USD root layer's manifest after it. `stem` is CacheNames::stem.
std::vector<std::string> IndexPaths(const CacheFormat& format, const std::string& stem);

std::string Sealed(const CacheFormat& format, const std::string& content);

// INVALID_ARGUMENT where one of those files is there and is not ours.
absl::Status CheckIndexIsOurs(const CacheFormat& format, const CacheNames& names);

}  // namespace spindrift::client
