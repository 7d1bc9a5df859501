#include "server/storage/session_folder.h"

#include <absl/strings/str_cat.h>

#include "proto/files/record_file.h"
#include "proto/scene/solver_choice.h"

namespace spindrift::server {
namespace {

namespace fs = std::filesystem;

// The copies are written in this order, so the first is never the older one.
constexpr const char* kRecordNames[] = {"session", "session.copy"};

absl::StatusOr<v1::SessionRecord> ReadOne(const fs::path& path) {
  ASSIGN_OR_RETURN(wire::RecordReader file, wire::RecordReader::Open({path}));
  v1::SessionRecord record;
  ASSIGN_OR_RETURN(const bool is_there, file.Next(record));
  if (!is_there) return absl::DataLossError("it is cut short");
  if (record.version() <= kStateVersion) {
    wire::MigrateSolver(record.version(), *record.mutable_scene());
    record.set_version(kStateVersion);
    return record;
  }
  return absl::UnimplementedError(absl::StrCat("it has version ", record.version(),
                                               ", from release ", record.release(),
                                               "; this release reads up to ", kStateVersion));
}

}  // namespace

SessionFolder::SessionFolder(fs::path path, std::string owner, bool is_durable, DiskBudget& budget)
    : path_(std::move(path)), owner_(std::move(owner)), is_durable_(is_durable), budget_(budget) {
  std::error_code error;
  for (auto entry = fs::directory_iterator(path_, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    // An interrupted write may have left a temporary file.
    entry->path().filename().string().starts_with(".spindrift-") ? Remove(entry->path())
                                                                 : void(Count(entry->path()));
  }
}

absl::StatusOr<v1::SessionRecord> SessionFolder::ReadRecord(const fs::path& folder) {
  absl::Status fault;
  for (const char* name : kRecordNames) {
    if (std::error_code error; !fs::exists(folder / name, error) && !error) continue;
    absl::StatusOr<v1::SessionRecord> record = ReadOne(folder / name);
    if (record.ok()) return record;
    fault.Update(record.status());
  }
  return fault.ok() ? absl::NotFoundError("no record") : fault;
}

absl::Status SessionFolder::WriteRecord(const v1::SessionRecord& record) {
  for (const char* name : kRecordNames) {
    ASSIGN_OR_RETURN(wire::RecordWriter file, wire::RecordWriter::Create(path_ / name));
    RETURN_IF_ERROR(file.Append(record));
    RETURN_IF_ERROR(file.Commit(/*durable=*/true));
    Count(path_ / name);
  }
  return absl::OkStatus();
}

int64_t SessionFolder::bytes() const {
  const absl::MutexLock lock(&mutex_);
  return bytes_;
}

std::optional<int64_t> SessionFolder::Count(const fs::path& file) {
  const absl::MutexLock lock(&mutex_);
  std::error_code error;
  const auto size = static_cast<int64_t>(fs::file_size(file, error));
  if (is_erased_) return std::nullopt;
  const int64_t counted = error ? 0 : size;
  const int64_t change = counted - std::exchange(sizes_[file.filename()], counted);
  if (error) sizes_.erase(file.filename());
  bytes_ += change;
  budget_.Add(owner_, change);
  return error ? std::nullopt : std::optional(size);
}

void SessionFolder::Remove(const fs::path& file) {
  std::error_code ignored;
  fs::remove(file, ignored);
  Count(file);
}

absl::Status SessionFolder::Link(const fs::path& from, const fs::path& file) {
  RETURN_IF_ERROR(wire::MakeFolders(path_));
  Remove(file);
  std::error_code error;
  fs::create_hard_link(from, file, error);
  if (error) fs::copy_file(from, file, error);
  Count(file);
  return error ? wire::FileError("write", file, error.value()) : absl::OkStatus();
}

void SessionFolder::Erase() {
  std::error_code ignored;
  for (const char* name : kRecordNames) fs::remove(path_ / name, ignored);
  fs::remove_all(path_, ignored);
  const absl::MutexLock lock(&mutex_);
  is_erased_ = true;
  sizes_.clear();
  budget_.Add(owner_, -std::exchange(bytes_, 0));
}

}  // namespace spindrift::server
