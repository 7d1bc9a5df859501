#include "proto/files/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <system_error>

#include <absl/strings/str_cat.h>

namespace spindrift::wire {
namespace {

namespace fs = std::filesystem;

fs::path FolderOf(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

std::string LinkTo(const Descriptor& file) { return absl::StrCat("/proc/self/fd/", file.get()); }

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

absl::StatusOr<std::string> ReadFile(const fs::path& path, int64_t most_bytes) {
  ASSIGN_OR_RETURN(const Descriptor file, OpenToRead(path));
  struct stat facts = {};
  fstat(file.get(), &facts);
  std::string text;
  // A pipe has no size, so reading goes on until a piece comes back short.
  for (int64_t piece = facts.st_size + 1; std::max(facts.st_size, std::ssize(text)) <= most_bytes;
       piece = 1 << 20) {
    const int64_t expected = std::ssize(text) + piece;
    RETURN_IF_ERROR(ReadSome(file, path, piece, text));
    if (std::ssize(text) < expected && std::ssize(text) <= most_bytes) return text;
  }
  return absl::InvalidArgumentError(
      absl::StrCat(path.string(), " is over the limit of ", most_bytes >> 20, " MiB"));
}

absl::Status MakeFolders(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  return error ? FileError("make the folder", folder, error.value()) : absl::OkStatus();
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

absl::StatusOr<AtomicFile> AtomicFile::Create(const fs::path& path) {
  static std::atomic<int> serial = 0;
  const fs::path folder = FolderOf(path);
  RETURN_IF_ERROR(MakeFolders(folder));
  if (std::error_code error; fs::is_directory(path, error)) return FileError("write", path, EISDIR);
  AtomicFile result;
  result.path_ = path;
  // Machines that share a folder may have equal process numbers.
  char host[64] = {};
  gethostname(host, sizeof host - 1);
  result.hidden_path_ = folder / absl::StrCat(".spindrift-", host, "-", getpid(), "-", serial++);
  result.file_ = Descriptor(open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666));
  if (!result.file_.is_open() || access(LinkTo(result.file_).c_str(), F_OK) != 0) {
    result.named_ = true;
    const int number =
        open(result.hidden_path_.c_str(), O_CREAT | O_TRUNC | O_WRONLY | O_CLOEXEC, 0666);
    if (number < 0) return FileError("write", path, errno);
    result.file_ = Descriptor(number);
  }
  return result;
}

AtomicFile::~AtomicFile() {
  if (file_.is_open() && named_) unlink(hidden_path_.c_str());
}

absl::Status WriteAll(const Descriptor& file, const fs::path& path, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(file.get(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return FileError("write", path, errno);
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
  }
  return absl::OkStatus();
}

absl::Status AtomicFile::Write(std::string_view bytes) { return WriteAll(file_, path_, bytes); }

absl::Status AtomicFile::Commit(bool durable) {
  if (durable && fdatasync(file_.get()) != 0) return FileError("write", path_, errno);
  if (!named_) {
    const auto link_as = [&](const fs::path& name) {
      return linkat(AT_FDCWD, LinkTo(file_).c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) ==
             0;
    };
    // A link cannot replace a file, so replacing one takes a rename as well.
    if (!link_as(path_)) {
      if (errno != EEXIST || !link_as(hidden_path_)) return FileError("write", path_, errno);
      named_ = true;
    }
  }
  if (named_ && rename(hidden_path_.c_str(), path_.c_str()) != 0) {
    return FileError("write", path_, errno);
  }
  file_ = Descriptor();
  if (durable) {
    // Best effort: not every file system can sync a folder.
    if (const auto folder = OpenToRead(FolderOf(path_)); folder.ok()) fsync(folder->get());
  }
  return absl::OkStatus();
}

absl::Status WriteFile(const fs::path& path, std::string_view bytes) {
  ASSIGN_OR_RETURN(AtomicFile file, AtomicFile::Create(path));
  RETURN_IF_ERROR(file.Write(bytes));
  return file.Commit(/*durable=*/true);
}

}  // namespace spindrift::wire
