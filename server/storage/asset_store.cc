#include "server/storage/asset_store.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "proto/rpc/protocol.h"

namespace spindrift::server {
namespace {

// Each holds a file open. A client whose upload is dropped is told to start it again.
constexpr size_t kMostUploads = 128;

// The name becomes part of a path, so nothing but a hash will do.
absl::Status CheckName(const std::string& sha256) {
  if (sha256.size() == 64 && sha256.find_first_not_of("0123456789abcdef") == std::string::npos) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError("an asset's name is its SHA-256, in 64 lower-case hex digits");
}

}  // namespace

absl::StatusOr<int64_t> AssetStore::Append(const std::string& sha256, int64_t size, int64_t offset,
                                           std::string_view data) {
  RETURN_IF_ERROR(CheckName(sha256));
  if (size < 0 || size > wire::kMostAssetBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("an asset of ", size, " bytes is outside the limit of 1 GiB"));
  }
  if (offset < 0 || offset > size - std::ssize(data)) {
    return absl::InvalidArgumentError("the piece lies outside the asset");
  }
  const absl::MutexLock lock(&mutex_);
  if (Find(sha256).ok()) return size;

  auto upload = uploads_.find(sha256);
  if (upload == uploads_.end() || upload->second.size != size) {
    uploads_.erase(sha256);
    if (uploads_.size() >= kMostUploads) DropStalestUpload();
    ASSIGN_OR_RETURN(wire::AtomicFile file, wire::AtomicFile::Create(folder_ / sha256));
    upload = uploads_.emplace(sha256, Upload{std::move(file), size}).first;
  }
  upload->second.last_use = ++uses_;
  if (offset != upload->second.received) return upload->second.received;
  absl::StatusOr<int64_t> received = Continue(upload->second, sha256, data);
  if (!received.ok() || *received == size) uploads_.erase(upload);
  return received;
}

absl::StatusOr<int64_t> AssetStore::Continue(Upload& upload, const std::string& sha256,
                                             std::string_view data) {
  RETURN_IF_ERROR(upload.file.Write(data));
  upload.hash.Add(data);
  upload.received += std::ssize(data);
  if (upload.received == upload.size) {
    if (upload.hash.Finish() != sha256) {
      return absl::InvalidArgumentError("the asset's content does not have the hash " + sha256);
    }
    RETURN_IF_ERROR(upload.file.Commit(/*durable=*/false));
  }
  return upload.received;
}

absl::Status AssetStore::Put(const std::string& sha256, std::string_view bytes) {
  RETURN_IF_ERROR(CheckName(sha256));
  ASSIGN_OR_RETURN(wire::AtomicFile file, wire::AtomicFile::Create(folder_ / sha256));
  RETURN_IF_ERROR(file.Write(bytes));
  return file.Commit(/*durable=*/false);
}

void AssetStore::DropStalestUpload() {
  uploads_.erase(std::ranges::min_element(uploads_, {},
                                          [](const auto& entry) { return entry.second.last_use; }));
}

absl::StatusOr<std::filesystem::path> AssetStore::Find(const std::string& sha256) const {
  RETURN_IF_ERROR(CheckName(sha256));
  if (std::error_code error; !std::filesystem::exists(folder_ / sha256, error)) {
    return absl::InvalidArgumentError("asset " + sha256 + " has not been uploaded");
  }
  return folder_ / sha256;
}

}  // namespace spindrift::server
