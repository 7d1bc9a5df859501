#include "client/cache/usd_tools.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "client/process/child_process.h"
#include "proto/files/work_folder.h"
#include "proto/rpc/status.h"

namespace spindrift::client {
namespace {

// Runs usdcat with these arguments, and returns its standard output and standard error together.
absl::StatusOr<std::string> RunUsdcat(std::vector<std::string> words) {
  words.insert(words.begin(), "usdcat");
  ASSIGN_OR_RETURN(const auto usdcat,
                   ChildProcess::Start(std::move(words), ChildProcess::Errors::kInOutput));
  ASSIGN_OR_RETURN(std::string output, usdcat->ReadRest(1 << 28));
  const int code = usdcat->Wait();
  if (code == 0) return output;
  return absl::InternalError(absl::StrCat("usdcat ended with code ", code, ": ",
                                          absl::StripAsciiWhitespace(output).substr(0, 400)));
}

}  // namespace

absl::Status CheckUsdcat() {
  static const bool is_there = RunUsdcat({"--help"}).ok();
  if (is_there) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "a .usdc needs OpenUSD's usdcat on PATH, and none runs; install it, or write .usda");
}

absl::Status WriteCrate(const std::string& path,
                        absl::FunctionRef<absl::Status(const std::filesystem::path&)> write_text,
                        absl::FunctionRef<absl::Status(const std::filesystem::path&)> take) {
  ASSIGN_OR_RETURN(const auto folder, wire::WorkFolder::Create());
  const std::filesystem::path text = folder->path() / "layer.usda";
  const std::filesystem::path crate = folder->path() / "layer.usdc";
  RETURN_IF_ERROR(write_text(text));
  const absl::Status packed = RunUsdcat({text, "--out", crate}).status();
  return packed.ok() ? take(crate) : wire::Prefixed("cannot write " + path + ": ", packed);
}

absl::StatusOr<std::string> CrateAsText(const std::string& path) {
  return RunUsdcat({std::filesystem::absolute(path)});
}

}  // namespace spindrift::client
