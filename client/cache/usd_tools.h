// What takes OpenUSD itself, through its program usdcat.
#pragma once

#include <filesystem>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

namespace spindrift::client {

absl::Status CheckUsdcat();

// Has `write_text` make a .usda, and packs that into the binary file at `path`.
absl::Status WriteCrate(const std::string& path,
                        absl::FunctionRef<absl::Status(const std::filesystem::path&)> write_text);

}  // namespace spindrift::client
