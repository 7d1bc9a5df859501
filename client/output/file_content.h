// Tells what is in files that an earlier command may have written.
#pragma once

#include <optional>
#include <span>

#include "proto/files/file.h"

namespace spindrift::client {

uint64_t DigestOf(std::string_view bytes);
// Of their contents in turn, and never zero. Nothing if one is empty, or is no readable file.
std::optional<uint64_t> DigestOfFiles(std::span<const std::string> paths);

// Not open unless it is a regular file, since opening a pipe would wait.
wire::Descriptor OpenIfFile(const std::filesystem::path& path);
// Up to `bytes` from the start. Empty where it is no regular file.
std::string HeadOf(const std::filesystem::path& path, size_t bytes);
// Whether it starts as our checkpoints and captures do.
bool IsRecordFile(const std::filesystem::path& path);
// Whether the file at `path` is the same as `start`, or the same but that `start` was cut short.
bool Continues(const std::filesystem::path& path, const wire::Descriptor& start);

}  // namespace spindrift::client
