// Format version 1 of the indexes has no checksum. One is ours, and unedited, if it has only the
// lines that such a file has, and its times agree with each other.
#pragma once

#include "client/cache/cache_names.h"

namespace spindrift::client {

// `bytes` are those of the file at `path`: the index of `names`, or its manifest.
bool IsUnsealedIndex(const CacheFormat& format, const CacheNames& names, const std::string& path,
                     const std::string& bytes);

}  // namespace spindrift::client
