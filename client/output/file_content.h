// Inspects files that an earlier command may have written.
#pragma once

#include <optional>
#include <span>

#include "proto/files/file.h"

namespace spindrift::client {

uint64_t DigestOf(std::string_view bytes);
// Returns a nonzero digest of the files' contents in order, or nullopt if one is empty or
// unreadable.
std::optional<uint64_t> DigestOfFiles(std::span<const std::string> paths);

// Opens the path only if it is a regular file, because opening a pipe would block.
wire::Descriptor OpenIfFile(const std::filesystem::path& path);
// Returns up to `bytes` from the start of the file, or "" if it is not a regular file.
std::string HeadOf(const std::filesystem::path& path, size_t bytes);
// Returns whether the file has the magic number of our checkpoints and captures.
bool IsRecordFile(const std::filesystem::path& path);
// Returns whether the content of `start` equals the file at `path`, or is a prefix of it.
bool StartsWithFile(const std::filesystem::path& path, const wire::Descriptor& start);

}  // namespace spindrift::client
