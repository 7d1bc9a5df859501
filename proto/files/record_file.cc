#include "proto/files/record_file.h"

#include <unistd.h>

#include <cstring>

#include <absl/strings/str_cat.h>
#include <xxhash.h>

#include "proto/rpc/protocol.h"

namespace spindrift::wire {
namespace {

struct [[gnu::packed]] RecordHead {
  uint32_t length;
  uint64_t hash;
};

}  // namespace

void EncodeRecord(const google::protobuf::MessageLite& message, std::string& record) {
  const size_t bytes = message.ByteSizeLong();
  record.resize(sizeof(RecordHead) + bytes);
  char* payload = record.data() + sizeof(RecordHead);
  message.SerializeWithCachedSizesToArray(reinterpret_cast<uint8_t*>(payload));
  const RecordHead head{static_cast<uint32_t>(bytes), XXH3_64bits(payload, bytes)};
  std::memcpy(record.data(), &head, sizeof head);
}

std::string RecordOf(const google::protobuf::MessageLite& message) {
  std::string record;
  EncodeRecord(message, record);
  return record;
}

absl::StatusOr<RecordWriter> RecordWriter::Create(const std::filesystem::path& path) {
  ASSIGN_OR_RETURN(AtomicFile file, AtomicFile::Create(path));
  RETURN_IF_ERROR(file.Write(kRecordMagic));
  return RecordWriter(std::move(file));
}

absl::Status RecordWriter::Append(const google::protobuf::MessageLite& message) {
  EncodeRecord(message, record_);
  return AppendEncoded(record_);
}

absl::StatusOr<RecordReader> RecordReader::Open(std::vector<std::filesystem::path> pieces) {
  RecordReader reader;
  reader.pieces_ = std::move(pieces);
  RETURN_IF_ERROR(reader.Fill(kRecordMagic.size()));
  if (reader.buffer_ != kRecordMagic) return absl::DataLossError("it does not start as it should");
  return reader;
}

absl::StatusOr<bool> RecordReader::Next(google::protobuf::MessageLite& message) {
  const auto damaged = [&](const char* how) {
    return absl::DataLossError(absl::StrCat("record ", records_, " ", how));
  };
  ++records_;
  RecordHead head = {};
  RETURN_IF_ERROR(Fill(sizeof head));
  if (buffer_.empty()) return false;
  if (buffer_.size() < sizeof head) return damaged("is cut short");
  std::memcpy(&head, buffer_.data(), sizeof head);
  if (head.length > kMaxMessageBytes) return damaged("has an impossible length");
  RETURN_IF_ERROR(Fill(head.length));
  if (buffer_.size() < head.length) return damaged("is cut short");
  if (XXH3_64bits(buffer_.data(), buffer_.size()) != head.hash)
    return damaged("fails its checksum");
  if (!message.ParseFromString(buffer_)) return damaged("cannot be parsed");
  return true;
}

uint64_t RecordReader::Digest() const {
  uint64_t digest = 1;
  RecordHead head = {};
  for (auto at = static_cast<off_t>(kRecordMagic.size());
       pread(file_.get(), &head, sizeof head, at) == sizeof head && head.length > 0;
       at += static_cast<off_t>(sizeof head + head.length))
    digest = XXH3_64bits_withSeed(&head, sizeof head, digest);
  return digest;
}

absl::Status RecordReader::Fill(size_t bytes) {
  buffer_.clear();
  while (buffer_.size() < bytes && piece_ < pieces_.size()) {
    if (!file_.is_open()) {
      ASSIGN_OR_RETURN(file_, OpenToRead(pieces_[piece_]));
    }
    RETURN_IF_ERROR(ReadSome(file_, pieces_[piece_], bytes - buffer_.size(), buffer_));
    if (buffer_.size() < bytes) {
      file_ = Descriptor();
      ++piece_;
    }
  }
  offset_ += std::ssize(buffer_);
  return absl::OkStatus();
}

}  // namespace spindrift::wire
