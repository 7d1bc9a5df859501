#include "client/output/destinations.h"

#include <sys/stat.h>

#include <optional>

#include <absl/strings/str_cat.h>

#include "proto/files/file.h"

namespace spindrift::client {
namespace {

namespace fs = std::filesystem;

fs::path Resolved(const fs::path& path) {
  std::error_code error;
  return fs::weakly_canonical(fs::absolute(wire::FollowLinks(path), error), error);
}

// Of a regular file.
std::optional<std::pair<dev_t, ino_t>> IdentityOf(const fs::path& path) {
  struct stat facts = {};
  // A path such as new/../cup.obj leads to a file once its folders have been made.
  const bool goes_up = path.native().find("..") != std::string::npos;
  if ((stat(path.c_str(), &facts) != 0 &&
       (!goes_up || stat(Resolved(path).c_str(), &facts) != 0)) ||
      !S_ISREG(facts.st_mode))
    return std::nullopt;
  return std::pair(facts.st_dev, facts.st_ino);
}

}  // namespace

void Destinations::AddInput(const fs::path& path) {
  if (const auto identity = IdentityOf(path)) inputs_.emplace(*identity, path);
}

absl::Status Destinations::Check(const fs::path& output) const {
  if (const auto identity = IdentityOf(output); identity && inputs_.contains(*identity)) {
    const std::string& input = inputs_.at(*identity);
    return absl::InvalidArgumentError(
        absl::StrCat(output.string(), " would overwrite ",
                     output == input ? "an input" : "the input " + input, "; choose another name"));
  }
  if (claimed_names_.contains(output.filename()) && claimed_.contains(Resolved(output)))
    return absl::InvalidArgumentError(output.string() + " would be written twice");
  return absl::OkStatus();
}

absl::Status Destinations::Claim(const fs::path& output) {
  if (output.native().starts_with("/dev/") && !output.native().starts_with("/dev/shm/"))
    return Check(output);
  claimed_names_.insert(output.filename());
  RETURN_IF_ERROR(Check(output));
  claimed_.insert(Resolved(output));
  return absl::OkStatus();
}

absl::Status NotOurs(const fs::path& path) {
  return absl::InvalidArgumentError(path.string() +
                                    " would be replaced too, and it is not as Spindrift wrote it; "
                                    "move it, or choose another name");
}

fs::path FreeOrOurs(const fs::path& path, absl::FunctionRef<bool(const fs::path&)> is_ours) {
  fs::path choice = path;
  std::error_code error;
  for (int number = 2; fs::exists(choice, error) && !is_ours(choice); ++number)
    (choice = path).replace_extension(absl::StrCat(number, path.extension().string()));
  return choice;
}

}  // namespace spindrift::client
