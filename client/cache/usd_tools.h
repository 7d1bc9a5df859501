// What takes OpenUSD itself, through its program usdcat.
#pragma once

#include <filesystem>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

namespace spindrift::client {

absl::Status CheckUsdcat();

// Has `write_text` make a .usda, packs that, and has `take` copy the binary file to `path`.
absl::Status WriteCrate(const std::string& path,
                        absl::FunctionRef<absl::Status(const std::filesystem::path&)> write_text,
                        absl::FunctionRef<absl::Status(const std::filesystem::path&)> take);

absl::StatusOr<std::string> CrateAsText(const std::string& path);

}  // namespace spindrift::client
