// The operations that need OpenUSD itself. They run its program usdcat.
#pragma once

#include <filesystem>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

namespace spindrift::client {

absl::Status CheckUsdcat();

// Calls `write_text` to make a .usda, converts that to a binary crate, and calls `take` to copy the
// crate to `path`.
absl::Status WriteCrate(const std::string& path,
                        absl::FunctionRef<absl::Status(const std::filesystem::path&)> write_text,
                        absl::FunctionRef<absl::Status(const std::filesystem::path&)> take);

absl::StatusOr<std::string> CrateAsText(const std::string& path);

}  // namespace spindrift::client
