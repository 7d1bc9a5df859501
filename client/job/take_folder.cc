#include "client/job/take_folder.h"

#include <unistd.h>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>

#include "proto/files/file.h"

namespace spindrift::client {
namespace {

namespace fs = std::filesystem;

absl::Status Download(const Client& client, const std::string& session, const fs::path& folder) {
  std::string open_path;
  std::optional<wire::AtomicFile> file;
  RETURN_IF_ERROR(client.Export(session, [&](const v1::FilePiece& piece) -> absl::Status {
    if (!file || piece.path() != open_path) {
      if (file) RETURN_IF_ERROR(file->Commit(/*durable=*/true));
      const fs::path path = fs::path(open_path = piece.path()).lexically_normal();
      if (path.empty() || path.is_absolute() || *path.begin() == "..") {
        return absl::DataLossError("the server sent a file outside the take: " + open_path);
      }
      ASSIGN_OR_RETURN(wire::AtomicFile next, wire::AtomicFile::Create(folder / path));
      file.emplace(std::move(next));
    }
    return file->Write(piece.data());
  }));
  return file ? file->Commit(/*durable=*/true) : absl::DataLossError("the server sent no file");
}

}  // namespace

absl::Status SaveTake(const Client& client, const std::string& session, const fs::path& folder) {
  std::error_code error;
  fs::path target = fs::weakly_canonical(fs::absolute(folder, error), error);
  if (!target.has_filename()) target = target.parent_path();
  if (fs::exists(target, error) &&
      !(fs::is_directory(target, error) && fs::is_empty(target, error))) {
    return absl::InvalidArgumentError(folder.string() +
                                      " exists already; a take needs a new or empty folder");
  }
  const fs::path partial =
      target.parent_path() / absl::StrCat(".", target.filename().string(), ".", getpid());
  const absl::Cleanup tidy = [&] { fs::remove_all(partial, error); };
  RETURN_IF_ERROR(Download(client, session, partial));
  if (const fs::file_status empty = fs::status(target, error); fs::exists(empty))
    fs::permissions(partial, empty.permissions(), error);
  fs::rename(partial, target, error);
  wire::SyncFolder(target.parent_path());
  return error ? wire::FileError("write", folder, error.value()) : absl::OkStatus();
}

}  // namespace spindrift::client
