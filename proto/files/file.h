// Files, with errors worded for the user.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "status_macros.h"

namespace spindrift::wire {

// "cannot <verb> <path>: <what errno says>"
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
// Appends up to `bytes` to `text`: fewer only at the end of the file.
absl::Status ReadSome(const Descriptor& file, const std::filesystem::path& path, size_t bytes,
                      std::string& text);
// Refuses a file of more than `max_bytes`, before reading it where its size is known.
absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path, int64_t max_bytes);

absl::Status WriteAll(const Descriptor& file, const std::filesystem::path& path,
                      std::string_view bytes);

// Those that it makes survive the loss of the machine's power.
absl::Status MakeFolders(const std::filesystem::path& folder);
// So that its entries do. Best effort: not every file system can.
void SyncFolder(const std::filesystem::path& folder);
// Where a write to `path` goes: the end of its links, whether or not a file is there.
std::filesystem::path FollowLinks(std::filesystem::path path);

// Makes the folder and holds it against other processes for as long as the result is open.
// UNAVAILABLE where another holds it.
absl::StatusOr<Descriptor> LockFolder(const std::filesystem::path& folder);

// A file that appears whole, on Commit, or not at all. Where the file system allows, it has no name
// until then. Otherwise, and for an instant when it replaces a file, it has a hidden one. What a
// killed process leaves under that goes when the same machine next writes the same path.
// A replaced file keeps its mode, and its owner and group as far as this user may set them. A link
// stays, and its target is written. A device or a pipe is written as the bytes come. Each object is
// for one thread at a time, and many may write one path.
class AtomicFile {
 public:
  // Makes missing folders.
  static absl::StatusOr<AtomicFile> Create(const std::filesystem::path& named);

  AtomicFile(AtomicFile&& other) noexcept = default;
  ~AtomicFile();

  absl::Status Write(std::string_view bytes);
  // A durable file also survives the loss of the machine's power.
  absl::Status Commit(bool durable);

 private:
  AtomicFile() = default;

  std::filesystem::path path_;
  // Empty while the file has no name.
  std::filesystem::path hidden_path_;
  Descriptor file_;
  bool is_stream_ = false;
};

absl::Status WriteFile(const std::filesystem::path& path, std::string_view bytes);

}  // namespace spindrift::wire
