#include "client/scene/uploaded_files.h"

#include <absl/strings/str_replace.h>

#include "client/mesh/usd_reader.h"
#include "client/text/file_finder.h"
#include "proto/rpc/utf8.h"

namespace spindrift::client {
namespace {

std::filesystem::path Normalised(const std::string& path) {
  return std::filesystem::path(absl::StrReplaceAll(path, {{"\\", "/"}})).lexically_normal();
}

}  // namespace

UploadedFiles::UploadedFiles(const v1::ReadSceneRequest& request)
    : reports_needed_(request.report_needed_files()) {
  for (const auto& [name, stored_path] : request.files()) {
    by_path_.emplace(Normalised(name), stored_path);
    if (!request.exact_paths()) by_file_name_.emplace(Normalised(name).filename(), stored_path);
  }
  for (const std::string& name : request.absent_files()) absent_.insert(Normalised(name));
}

absl::StatusOr<std::filesystem::path> UploadedFiles::Find(const std::filesystem::path& path) {
  const std::filesystem::path wanted = Normalised(path);
  if (const auto exact = by_path_.find(wanted); exact != by_path_.end()) return exact->second;
  // A USD file would be refused after its upload, and a reply can hold only UTF-8.
  if (reports_needed_ && !absent_.contains(wanted) && !IsUsd(path) && wire::IsUtf8(path.native())) {
    needed_.insert(path);
    return FilesArePending();
  }
  const size_t matches = by_file_name_.count(wanted.filename());
  if (matches == 1) return by_file_name_.find(wanted.filename())->second;
  return absl::InvalidArgumentError(
      wanted.string() + (matches == 0 ? " is not among the files; add it along with the scene"
                                      : " could be any of several files of that name"));
}

}  // namespace spindrift::client
