// File access for the stored formats, with errors worded for the user.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "status_macros.h"

namespace spindrift::wire {

// Returns an error that reads "cannot <verb> <path>: <the text for errno>".
absl::Status FileError(const char* verb, const std::filesystem::path& path, int error);

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  bool is_open() const { return number_ >= 0; }

 private:
  int number_;
};

absl::StatusOr<Descriptor> OpenToRead(const std::filesystem::path& path);
// Appends `bytes` bytes to `text`, or fewer if the file ends first.
absl::Status ReadSome(const Descriptor& file, const std::filesystem::path& path, size_t bytes,
                      std::string& text);
// Refuses a file of more than `max_bytes`, without reading it if its size is known.
absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path, int64_t max_bytes);

absl::Status WriteAll(const Descriptor& file, const std::filesystem::path& path,
                      std::string_view bytes);

// Makes a folder and its missing parents, and syncs them so that they survive a power loss.
absl::Status MakeFolders(const std::filesystem::path& folder);
// Makes a folder's entries survive a power loss. This is best effort, since not every file system
// supports it.
void SyncFolder(const std::filesystem::path& folder);
// Returns where a write to `path` goes: the final target of its links, whether or not that exists.
std::filesystem::path FollowLinks(std::filesystem::path path);

// Makes the folder, and locks it against other processes for as long as the result is open. Returns
// UNAVAILABLE if another process holds the lock.
absl::StatusOr<Descriptor> LockFolder(const std::filesystem::path& folder);

// A file that appears complete on Commit, or not at all. If the file system allows, it has no name
// until then. Otherwise, and for an instant when it replaces a file, it has a hidden name. A hidden
// file that a killed process leaves is removed when the same machine next writes the same path.
//
// A replaced file keeps its mode, and its owner and group as far as this user may set them. A link
// stays, and its target is written. A device or a pipe is written as the bytes come. Use each
// object from one thread at a time. Many objects may write the same path.
class AtomicFile {
 public:
  // Makes missing folders.
  static absl::StatusOr<AtomicFile> Create(const std::filesystem::path& named);

  AtomicFile(AtomicFile&& other) noexcept = default;
  ~AtomicFile();

  absl::Status Write(std::string_view bytes);
  // A durable file also survives a power loss.
  absl::Status Commit(bool durable);

 private:
  AtomicFile() = default;

  std::filesystem::path path_;
  // It is empty while the file has no name.
  std::filesystem::path hidden_path_;
  Descriptor file_;
  bool is_stream_ = false;
};

absl::Status WriteFile(const std::filesystem::path& path, std::string_view bytes);

}  // namespace spindrift::wire
