// Files of checksummed messages, used for checkpoints and frame logs.
//
// The file starts with the 8 bytes "SPNDRFT1". Each record is the message's length (4 bytes), its
// XXH3 hash (8 bytes), both little-endian, and the message.
#pragma once

#include <vector>

#include <google/protobuf/message_lite.h>

#include "proto/files/file.h"

namespace spindrift::wire {

inline constexpr std::string_view kRecordMagic = "SPNDRFT1";

// Returns the bytes of one record, for appending to a file that grows in place.
std::string RecordOf(const google::protobuf::MessageLite& message);
// Does the same into `record`, whose memory is reused.
void EncodeRecord(const google::protobuf::MessageLite& message, std::string& record);

class RecordWriter {
 public:
  static absl::StatusOr<RecordWriter> Create(const std::filesystem::path& path);

  absl::Status Append(const google::protobuf::MessageLite& message);
  absl::Status AppendEncoded(std::string_view record) { return file_.Write(record); }
  absl::Status Commit(bool durable) { return file_.Commit(durable); }

 private:
  explicit RecordWriter(AtomicFile file) : file_(std::move(file)) {}

  AtomicFile file_;
  std::string record_;
};

class RecordReader {
 public:
  // The file's content is its pieces, concatenated.
  static absl::StatusOr<RecordReader> Open(std::vector<std::filesystem::path> pieces);

  // Returns false at the end of the file, and DATA_LOSS if the record is damaged.
  absl::StatusOr<bool> Next(google::protobuf::MessageLite& message);
  // Returns a hash of all the records' lengths and checksums, which tells one valid file from
  // another. It reads only the record headers, and does not move the reader. The file must be in
  // one piece, and the reader must not have reached its end.
  uint64_t Digest() const;
  // How many bytes have been read.
  int64_t offset() const { return offset_; }

 private:
  RecordReader() = default;
  absl::Status Fill(size_t bytes);

  std::vector<std::filesystem::path> pieces_;
  size_t piece_ = 0;
  Descriptor file_;
  std::string buffer_;
  int64_t records_ = 0, offset_ = 0;
};

}  // namespace spindrift::wire
