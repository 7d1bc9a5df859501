#include "proto/files/work_folder.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include <absl/strings/str_cat.h>

namespace spindrift::wire {
namespace {

namespace fs = std::filesystem;

constexpr const char* kPrefix = "spindrift-work-";
// The marker is written after the folder is locked, so a folder that has it and is not locked has
// lost its owner. It names the host, because a lock need not be visible from another machine that
// shares the disk.
fs::path MarkerIn(const fs::path& folder) {
  char host[64] = {};
  gethostname(host, sizeof host - 1);
  return folder / (std::string("locked-on-") + host);
}

void RemoveAbandoned(const fs::path& parent) {
  std::error_code error;
  for (auto entry = fs::directory_iterator(parent, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    const fs::path& folder = entry->path();
    struct stat info = {};
    if (!folder.filename().string().starts_with(kPrefix) || lstat(folder.c_str(), &info) != 0 ||
        !S_ISDIR(info.st_mode) || info.st_uid != geteuid() ||
        !fs::exists(MarkerIn(folder), error)) {
      continue;
    }
    const auto lock = OpenToRead(folder);
    if (lock.ok() && flock(lock->get(), LOCK_EX | LOCK_NB) == 0) fs::remove_all(folder, error);
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<WorkFolder>> WorkFolder::Create(fs::path parent) {
  if (parent.empty()) {
    const char* temporary = std::getenv("TMPDIR");
    parent = temporary != nullptr && *temporary != '\0' ? temporary : "/tmp";
  }
  RETURN_IF_ERROR(MakeFolders(parent));
  RemoveAbandoned(parent);
  std::string name = fs::absolute(parent) / absl::StrCat(kPrefix, "XXXXXX");
  if (mkdtemp(name.data()) == nullptr) return FileError("make a folder in", parent, errno);
  std::unique_ptr<WorkFolder> folder(new WorkFolder);
  folder->path_ = name;
  ASSIGN_OR_RETURN(folder->lock_, LockFolder(name));
  ASSIGN_OR_RETURN(AtomicFile marker, AtomicFile::Create(MarkerIn(name)));
  RETURN_IF_ERROR(marker.Commit(/*durable=*/false));
  return folder;
}

WorkFolder::~WorkFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace spindrift::wire
