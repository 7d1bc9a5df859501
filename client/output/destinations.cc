#include "client/output/destinations.h"

#include <sys/stat.h>

#include <optional>

#include <absl/strings/str_cat.h>

#include "client/hash/sha256.h"
#include "client/output/file_content.h"

namespace spindrift::client {
namespace {

namespace fs = std::filesystem;

fs::path Resolved(const fs::path& path) {
  std::error_code error;
  return fs::weakly_canonical(fs::absolute(wire::FollowLinks(path), error), error);
}

// Returns the device and inode of a regular file, or nullopt for anything else.
std::optional<std::pair<dev_t, ino_t>> IdentityOf(const fs::path& path) {
  struct stat info = {};
  // A path such as new/../cup.obj leads to a file once its folders have been made.
  const bool goes_up = path.native().find("..") != std::string::npos;
  if ((stat(path.c_str(), &info) != 0 && (!goes_up || stat(Resolved(path).c_str(), &info) != 0)) ||
      !S_ISREG(info.st_mode))
    return std::nullopt;
  return std::pair(info.st_dev, info.st_ino);
}

std::string HeadHashOf(const fs::path& path) {
  const std::string head = HeadOf(path, 1 << 16);
  return head.empty() ? "" : Sha256Hex(head);
}

}  // namespace

v1::InputFile DescribeInput(const fs::path& path) {
  v1::InputFile file;
  file.set_path(Resolved(path));
  file.set_head_hash(HeadHashOf(path));
  return file;
}

void Destinations::AddInput(const v1::InputFile& file) {
  AddInput(file.path());
  scene_inputs_.emplace(fs::path(file.path()).filename(), file);
}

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
  const auto [first, last] = scene_inputs_.equal_range(wire::FollowLinks(output).filename());
  for (const auto& [name, input] : std::ranges::subrange(first, last)) {
    if (Resolved(output) == input.path()) {
      return absl::InvalidArgumentError(output.string() +
                                        " would become an input of the scene; choose another name");
    }
    if (!input.head_hash().empty() && HeadHashOf(output) == input.head_hash()) {
      return absl::InvalidArgumentError(absl::StrCat(output.string(),
                                                     " would overwrite a copy of the input ",
                                                     input.path(), "; choose another name"));
    }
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

absl::Status ForeignFileError(const fs::path& path) {
  return absl::InvalidArgumentError(
      path.string() +
      " would be replaced too, and it is another's file or has been edited; "
      "move it, or choose another name");
}

fs::path UnusedOrOwnPath(const fs::path& path, absl::FunctionRef<bool(const fs::path&)> is_ours) {
  fs::path choice = path;
  std::error_code error;
  for (int number = 2; fs::exists(choice, error) && !is_ours(choice); ++number)
    (choice = path).replace_extension(absl::StrCat(number, path.extension().string()));
  return choice;
}

}  // namespace spindrift::client
