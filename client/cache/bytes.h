// Writes numbers to a file's bytes and reads them back, in either byte order. The host must be
// little-endian.
#pragma once

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <functional>

#include <absl/status/status.h>

#include "client/cache/point_cloud.h"

namespace spindrift::client {

template <class T>
T Swapped(T value) {
  if constexpr (sizeof(T) == 2) {
    return std::bit_cast<T>(__builtin_bswap16(std::bit_cast<uint16_t>(value)));
  } else if constexpr (sizeof(T) == 4) {
    return std::bit_cast<T>(__builtin_bswap32(std::bit_cast<uint32_t>(value)));
  } else {
    return std::bit_cast<T>(__builtin_bswap64(std::bit_cast<uint64_t>(value)));
  }
}

template <class T>
std::string BytesOf(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// A buffered writer. It keeps the first error for Finish to return, so that a format's code needs
// no checks and reads like the format's layout.
class ByteWriter {
 public:
  using Sink = std::function<absl::Status(std::string_view)>;

  explicit ByteWriter(Sink sink) : sink_(std::move(sink)), buffer_(kBufferBytes, '\0') {}

  void Text(std::string_view text);
  // Writes the shortest decimal text that reads back as the same value.
  template <class T>
  void Decimal(T value) {
    constexpr size_t kMaxBytes = 32;
    char* space = Reserve(kMaxBytes);
    used_ = std::to_chars(space, space + kMaxBytes, value).ptr - buffer_.data();
  }
  template <class T>
  void Little(T value) {
    std::memcpy(Reserve(sizeof value), &value, sizeof value);
    used_ += sizeof value;
  }
  template <class T>
  void Big(T value) {
    Little(Swapped(value));
  }
  template <class T>
  void LittleArray(std::span<const T> values) {
    Text({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
  }
  // Writes the columns interleaved, one point after another. Every value must be four bytes wide.
  void Rows(const PointCloud& cloud, std::endian order);

  int64_t written() const { return flushed_ + static_cast<int64_t>(used_); }
  void Fail(const absl::Status& status) { status_.Update(status); }
  absl::Status Finish() {
    Flush();
    return status_;
  }

 private:
  static constexpr size_t kBufferBytes = 1 << 18;

  char* Reserve(size_t bytes) {
    if (used_ + bytes > kBufferBytes) Flush();
    return &buffer_[used_];
  }
  void Flush();

  Sink sink_;
  std::string buffer_;
  size_t used_ = 0;
  int64_t flushed_ = 0;
  absl::Status status_;
};

// A read past the end returns zero or an empty string, and makes ok() false from then on.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  // Returns whether `count` items of `each` bytes are left. Call it before allocating for a count
  // that came from the file.
  bool Expect(int64_t count, size_t each) {
    ok_ &= count >= 0 && static_cast<size_t>(count) <= rest_.size() / std::max(each, 1UL);
    if (!ok_) rest_ = {};
    return ok_;
  }
  std::string_view Take(int64_t bytes) {
    const std::string_view taken = Expect(bytes, 1) ? rest_.substr(0, bytes) : "";
    rest_.remove_prefix(taken.size());
    return taken;
  }
  template <class T>
  T Little() {
    T value = {};
    if (const std::string_view bytes = Take(sizeof value); ok_)
      std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }
  template <class T>
  T Big() {
    return Swapped(Little<T>());
  }

  std::string_view rest() const { return rest_; }
  bool ok() const { return ok_; }
  absl::Status status() const {
    return ok_ ? absl::OkStatus() : absl::InvalidArgumentError(": the file is cut short");
  }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

inline std::string_view BeforeNul(std::string_view text) { return text.substr(0, text.find('\0')); }

}  // namespace spindrift::client
