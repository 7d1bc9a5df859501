#include "proto/files/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/strings/str_cat.h>
#include <xxhash.h>

namespace spindrift::wire {
namespace {

namespace fs = std::filesystem;

// This is Linux's own limit on a chain of symbolic links.
constexpr int kMaxLinks = 40;

fs::path FolderOf(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

std::string LinkTo(const Descriptor& file) { return absl::StrCat("/proc/self/fd/", file.get()); }

// Waits for the lock. On a file system without locks, work goes on unguarded.
void Lock(const Descriptor& file) {
  while (flock(file.get(), LOCK_EX) != 0 && errno == EINTR) {
  }
}

bool IsOpenAs(const struct stat& file, int descriptor) {
  struct stat opened = {};
  return fstat(descriptor, &opened) == 0 && opened.st_dev == file.st_dev &&
         opened.st_ino == file.st_ino;
}

bool HasName(const Descriptor& file, const fs::path& name) {
  struct stat named = {};
  return lstat(name.c_str(), &named) == 0 && IsOpenAs(named, file.get());
}

// Returns true for a device, a pipe, or a link such as /dev/stdout, wherever the shell has
// redirected that.
bool IsStream(const fs::path& path) {
  struct stat info = {};
  if (stat(path.c_str(), &info) != 0) return false;
  std::error_code error;
  return !S_ISREG(info.st_mode) || (fs::is_symlink(path, error) &&
                                    (FolderOf(path) == "/dev/fd" || IsOpenAs(info, STDOUT_FILENO) ||
                                     IsOpenAs(info, STDERR_FILENO)));
}

// Copies the owner and mode from the file that is to be replaced, if there is one.
void CopyAccess(const fs::path& from, const Descriptor& to) {
  struct stat old = {};
  if (stat(from.c_str(), &old) != 0) return;
  mode_t mode = old.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO);
  if (fchown(to.get(), old.st_uid, old.st_gid) != 0 &&
      fchown(to.get(), static_cast<uid_t>(-1), old.st_gid) != 0) {
    // The group could not be kept, so the new group gets no more access than everyone else had.
    mode &= ~S_IRWXG | (mode & S_IRWXO) << 3;
  }
  fchmod(to.get(), mode);
}

// A writer holds its hidden file's lock, so one that can be locked has lost its writer.
bool RemoveIfAbandoned(const fs::path& name) {
  // NFS locks only what is open for writing.
  const Descriptor file(open(name.c_str(), O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  return file.is_open() && flock(file.get(), LOCK_EX | LOCK_NB) == 0 && HasName(file, name) &&
         unlink(name.c_str()) == 0;
}

// Finds a hidden name beside `path` for which `take` succeeds. `take` sets errno when it fails.
// Every writer of one path tries the same names, and so removes what a killed writer left. The
// names include the host, because a lock need not be visible from another machine that shares the
// disk.
absl::StatusOr<fs::path> TakeHiddenName(const fs::path& path,
                                        absl::FunctionRef<bool(const fs::path&)> take) {
  char host[64] = {};
  gethostname(host, sizeof host - 1);
  const std::string file_name = path.filename();
  const absl::Hex digest(XXH3_64bits(file_name.data(), file_name.size()), absl::kZeroPad16);
  for (int number = 0;;) {
    fs::path name = FolderOf(path) / absl::StrCat(".spindrift-", host, "-", digest, "-", number);
    if (take(name)) return name;
    if (errno != EEXIST) return FileError("write", path, errno);
    if (!RemoveIfAbandoned(name)) ++number;
  }
}

}  // namespace

absl::Status FileError(const char* verb, const fs::path& path, int error) {
  return absl::FailedPreconditionError(absl::StrCat("cannot ", verb, " ", path.string(), ": ",
                                                    std::generic_category().message(error)));
}

Descriptor::~Descriptor() {
  if (is_open()) close(number_);
}

absl::StatusOr<Descriptor> OpenToRead(const fs::path& path) {
  Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open()) return FileError("read", path, errno);
  return file;
}

absl::Status ReadSome(const Descriptor& file, const fs::path& path, size_t bytes,
                      std::string& text) {
  size_t size = text.size();
  text.resize(size + bytes);
  while (size < text.size()) {
    const ssize_t count = read(file.get(), text.data() + size, text.size() - size);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return FileError("read", path, errno);
    size += std::max<ssize_t>(count, 0);
  }
  text.resize(size);
  return absl::OkStatus();
}

absl::StatusOr<std::string> ReadFile(const fs::path& path, int64_t max_bytes) {
  ASSIGN_OR_RETURN(const Descriptor file, OpenToRead(path));
  struct stat info = {};
  fstat(file.get(), &info);
  std::string text;
  // A pipe has no size, so reading continues until a read comes back short.
  for (int64_t piece = info.st_size + 1; std::max(info.st_size, std::ssize(text)) <= max_bytes;
       piece = 1 << 20) {
    const int64_t expected = std::ssize(text) + piece;
    RETURN_IF_ERROR(ReadSome(file, path, piece, text));
    if (std::ssize(text) < expected && std::ssize(text) <= max_bytes) return text;
  }
  return absl::InvalidArgumentError(
      absl::StrCat(path.string(), " is over the limit of ", max_bytes >> 20, " MiB"));
}

absl::Status MakeFolders(const fs::path& folder) {
  std::error_code error;
  std::vector<fs::path> parents;
  for (fs::path at = folder; at.has_relative_path() && !fs::exists(at, error);
       at = at.parent_path())
    parents.push_back(FolderOf(at));
  fs::create_directories(folder, error);
  if (error) return FileError("make the folder", folder, error.value());
  std::ranges::for_each(parents, SyncFolder);
  return absl::OkStatus();
}

void SyncFolder(const fs::path& folder) {
  if (const auto opened = OpenToRead(folder); opened.ok()) fsync(opened->get());
}

fs::path FollowLinks(fs::path path) {
  std::error_code error;
  for (int links = 0; links < kMaxLinks && fs::is_symlink(path, error); ++links)
    path = FolderOf(path) / fs::read_symlink(path, error);
  return path;
}

absl::StatusOr<Descriptor> LockFolder(const fs::path& folder) {
  RETURN_IF_ERROR(MakeFolders(folder));
  ASSIGN_OR_RETURN(Descriptor lock, OpenToRead(folder));
  // Any other failure means a file system without locks, where work goes on unguarded.
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    return absl::UnavailableError(folder.string() + " is in use by another process");
  }
  return lock;
}

absl::StatusOr<AtomicFile> AtomicFile::Create(const fs::path& named) {
  RETURN_IF_ERROR(MakeFolders(FolderOf(named)));
  std::error_code error;
  if (fs::is_directory(named, error)) return FileError("write", named, EISDIR);
  AtomicFile result;
  result.is_stream_ = IsStream(named);
  const fs::path path = result.path_ = result.is_stream_ ? named : FollowLinks(named);
  if (result.is_stream_) return result;
  if (fs::is_symlink(path, error)) return FileError("write", named, ELOOP);
  RETURN_IF_ERROR(MakeFolders(FolderOf(path)));
  result.file_ = Descriptor(open(FolderOf(path).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666));
  if (result.file_.is_open() && access(LinkTo(result.file_).c_str(), F_OK) == 0) {
    CopyAccess(path, result.file_);
    return result;
  }
  const auto create = [&](const fs::path& name) {
    while (true) {
      Descriptor file(open(name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666));
      if (!file.is_open()) return false;
      Lock(file);
      // Before the file was locked, another writer could have removed it as abandoned.
      if (!HasName(file, name)) continue;
      result.file_ = std::move(file);
      return true;
    }
  };
  ASSIGN_OR_RETURN(result.hidden_path_, TakeHiddenName(path, create));
  CopyAccess(path, result.file_);
  return result;
}

AtomicFile::~AtomicFile() {
  if (file_.is_open() && !hidden_path_.empty()) unlink(hidden_path_.c_str());
}

absl::Status WriteAll(const Descriptor& file, const fs::path& path, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(file.get(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return FileError("write", path, errno);
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
  }
  return absl::OkStatus();
}

absl::Status AtomicFile::Write(std::string_view bytes) {
  // A stream is opened only now, because a pipe's reader takes the first close for the end.
  if (is_stream_ && !file_.is_open()) {
    file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC));
    if (!file_.is_open()) return FileError("write", path_, errno);
  }
  return WriteAll(file_, path_, bytes);
}

absl::Status AtomicFile::Commit(bool durable) {
  if (is_stream_) return absl::OkStatus();
  if (durable && fdatasync(file_.get()) != 0) return FileError("write", path_, errno);
  const auto link_as = [&, link = LinkTo(file_)](const fs::path& name) {
    return linkat(AT_FDCWD, link.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
  };
  // linkat cannot replace a file, so replacing one takes a hidden name and a rename.
  if (hidden_path_.empty() && !link_as(path_)) {
    if (errno != EEXIST) return FileError("write", path_, errno);
    Lock(file_);
    ASSIGN_OR_RETURN(hidden_path_, TakeHiddenName(path_, link_as));
  }
  if (!hidden_path_.empty() && rename(hidden_path_.c_str(), path_.c_str()) != 0) {
    return FileError("write", path_, errno);
  }
  file_ = Descriptor();
  if (durable) SyncFolder(FolderOf(path_));
  return absl::OkStatus();
}

absl::Status WriteFile(const fs::path& path, std::string_view bytes) {
  ASSIGN_OR_RETURN(AtomicFile file, AtomicFile::Create(path));
  RETURN_IF_ERROR(file.Write(bytes));
  return file.Commit(/*durable=*/true);
}

}  // namespace spindrift::wire
