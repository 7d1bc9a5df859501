// An index of format version 1 has no checksum. It counts as an unedited file of ours if it has
// only the kinds of line that we write, and its times agree with each other.
#pragma once

#include "client/cache/cache_names.h"

namespace spindrift::client {

// `bytes` is the content of the file at `path`, which is the index of `names` or its manifest.
bool IsUneditedVersion1Index(const CacheFormat& format, const CacheNames& names,
                             const std::string& path, const std::string& bytes);

}  // namespace spindrift::client
