#pragma once

#include <filesystem>

#include <absl/status/statusor.h>

#include "client/text/file_finder.h"
#include "spindrift/v1/scene.pb.h"

namespace spindrift::client {

// Reads a ragdoll's `file`, with its animation if it names one. Errors name the file.
absl::StatusOr<v1::Skeleton> ReadSkeleton(const v1::Ragdoll& ragdoll,
                                          const std::filesystem::path& folder,
                                          const FileFinder& find);

}  // namespace spindrift::client
