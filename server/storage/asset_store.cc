#include "server/storage/asset_store.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "proto/rpc/protocol.h"

namespace spindrift::server {
namespace {

namespace fs = std::filesystem;

// Each upload holds a file open. A client whose upload is dropped is told to start it again.
constexpr size_t kMaxUploads = 128;

// The name becomes part of a path, so only a hash is accepted.
absl::Status CheckName(const std::string& sha256) {
  if (sha256.size() == 64 && sha256.find_first_not_of("0123456789abcdef") == std::string::npos) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError("an asset's name is its SHA-256, in 64 lower-case hex digits");
}

// Even the smallest file takes a block.
constexpr int64_t kBlockBytes = 4096;
int64_t ChargeFor(int64_t size) { return std::max(size, kBlockBytes); }

absl::StatusOr<std::string> HashOfFile(const fs::path& path) {
  ASSIGN_OR_RETURN(const wire::Descriptor file, wire::OpenToRead(path));
  Sha256 hash;
  for (std::string piece;; piece.clear()) {
    RETURN_IF_ERROR(wire::ReadSome(file, path, wire::kChunkBytes, piece));
    if (piece.empty()) return hash.Finish();
    hash.Add(piece);
  }
}

}  // namespace

AssetStore::AssetStore(fs::path folder, bool is_durable, DiskBudget& budget)
    : folder_(std::move(folder)), is_durable_(is_durable), budget_(budget) {
  std::error_code error;
  for (auto entry = fs::directory_iterator(folder_, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.starts_with(".spindrift-")) fs::remove(entry->path(), error);
    const auto size = static_cast<int64_t>(fs::file_size(entry->path(), error));
    if (error || !CheckName(name).ok()) continue;
    assets_[name] = {"", size, absl::Now(), false};
    budget_.Add("", ChargeFor(size));
  }
}

absl::StatusOr<int64_t> AssetStore::Append(const std::string& owner, const std::string& sha256,
                                           int64_t size, int64_t offset, std::string_view data) {
  RETURN_IF_ERROR(CheckName(sha256));
  if (size < 0 || size > wire::kMaxAssetBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("an asset of ", size, " bytes is outside the limit of 1 GiB"));
  }
  if (offset < 0 || offset > size - std::ssize(data)) {
    return absl::InvalidArgumentError("the piece lies outside the asset");
  }
  if (Find(sha256).ok()) return size;
  const absl::MutexLock lock(&upload_mutex_);
  if (Find(sha256).ok()) return size;

  auto upload = uploads_.find(sha256);
  if (upload == uploads_.end() || upload->second.size != size) {
    if (upload != uploads_.end()) End(upload);
    if (uploads_.size() >= kMaxUploads)
      End(std::ranges::min_element(uploads_, {},
                                   [](const auto& each) { return each.second.last_use; }));
    RETURN_IF_ERROR(budget_.CheckRoom(owner, ChargeFor(size)));
    ASSIGN_OR_RETURN(wire::AtomicFile file, wire::AtomicFile::Create(folder_ / sha256));
    upload = uploads_.emplace(sha256, Upload{std::move(file), owner, size}).first;
    budget_.Add(owner, ChargeFor(size));
  }
  upload->second.last_use = absl::Now();
  if (offset != upload->second.received) return upload->second.received;
  absl::StatusOr<int64_t> received = Continue(upload->second, sha256, data);
  if (!received.ok() || *received == size) End(upload);
  return received;
}

absl::StatusOr<int64_t> AssetStore::Continue(Upload& upload, const std::string& sha256,
                                             std::string_view data) {
  RETURN_IF_ERROR(upload.file.Write(data));
  upload.hash.Add(data);
  upload.received += std::ssize(data);
  if (upload.received < upload.size) return upload.received;
  if (upload.hash.Finish() != sha256) {
    return absl::InvalidArgumentError("the asset's content does not have the hash " + sha256);
  }
  RETURN_IF_ERROR(upload.file.Commit(is_durable_));
  const absl::MutexLock lock(&mutex_);
  assets_[sha256] = {upload.owner, upload.size, absl::Now(), true};
  budget_.Add(upload.owner, ChargeFor(upload.size));
  return upload.received;
}

AssetStore::Uploads::iterator AssetStore::End(Uploads::iterator upload) {
  budget_.Add(upload->second.owner, -ChargeFor(upload->second.size));
  return uploads_.erase(upload);
}

absl::Status AssetStore::Put(const std::string& owner, const std::string& sha256,
                             std::string_view bytes) {
  // Another client may be part of the way through the same asset.
  for (int64_t received = 0;;) {
    ASSIGN_OR_RETURN(received,
                     Append(owner, sha256, std::ssize(bytes), received, bytes.substr(received)));
    if (received == std::ssize(bytes)) return absl::OkStatus();
  }
}

absl::StatusOr<fs::path> AssetStore::Find(const std::string& sha256) const {
  RETURN_IF_ERROR(CheckName(sha256));
  fs::path path = folder_ / sha256;
  {
    const absl::MutexLock lock(&mutex_);
    const auto asset = assets_.find(sha256);
    if (asset == assets_.end()) {
      // Only the first caller sees that an asset is damaged, because it then removes the asset.
      return absl::InvalidArgumentError(
          "asset " + sha256 +
          " has not been uploaded, or is gone from the server's disk and must be uploaded again");
    }
    asset->second.last_use = absl::Now();
    if (asset->second.is_checked) return path;
  }
  const bool is_valid = HashOfFile(path).value_or("") == sha256;
  const absl::MutexLock lock(&mutex_);
  if (const auto asset = assets_.find(sha256); asset != assets_.end()) {
    if (is_valid || asset->second.is_checked) {
      asset->second.is_checked = true;
      return path;
    }
    Remove(sha256);
  }
  return absl::InvalidArgumentError(
      "asset " + sha256 + " was damaged on the server's disk, and must be uploaded again");
}

void AssetStore::Remove(const std::string& sha256) const {
  std::error_code ignored;
  fs::remove(folder_ / sha256, ignored);
  const auto asset = assets_.extract(sha256);
  budget_.Add(asset.mapped().owner, -ChargeFor(asset.mapped().size));
}

void AssetStore::Drop(const std::string& owner, const std::string& sha256) {
  const absl::MutexLock lock(&mutex_);
  if (const auto asset = assets_.find(sha256);
      asset != assets_.end() && asset->second.owner == owner)
    Remove(sha256);
}

void AssetStore::Sweep(const std::set<std::string>& in_use, absl::Duration age) {
  const absl::Time cutoff = absl::Now() - age;
  const absl::MutexLock upload_lock(&upload_mutex_);
  for (auto upload = uploads_.begin(); upload != uploads_.end();)
    upload = upload->second.last_use < cutoff ? End(upload) : std::next(upload);
  const absl::MutexLock lock(&mutex_);
  std::vector<std::string> unused;
  for (const auto& [name, asset] : assets_) {
    if (asset.last_use < cutoff && !in_use.contains(name)) unused.push_back(name);
  }
  for (const std::string& name : unused) Remove(name);
}

}  // namespace spindrift::server
