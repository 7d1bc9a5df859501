#include "server/storage/journal.h"

#include <fcntl.h>
#include <unistd.h>

#include "proto/files/record_file.h"

namespace spindrift::server {

std::vector<Journal::Entry> Journal::Read() {
  std::vector<Entry> entries;
  absl::StatusOr<wire::RecordReader> file = wire::RecordReader::Open({path_});
  int64_t end = 0;
  for (v1::LogEntry entry; file.ok() && file->Next(entry).value_or(false); end = file->offset())
    entries.push_back({entry, end});
  Cut(end);
  return entries;
}

absl::Status Journal::Append(const v1::LogEntry& entry) {
  const wire::Descriptor file(open(path_.c_str(), O_CREAT | O_WRONLY | O_CLOEXEC, 0666));
  if (!file.is_open() || lseek(file.get(), end_, SEEK_SET) < 0)
    return wire::FileError("write", path_, errno);
  const std::string bytes =
      std::string(end_ == 0 ? wire::kRecordMagic : "") + wire::RecordOf(entry);
  absl::Status written = wire::WriteAll(file, path_, bytes);
  written.ok() ? void(end_ += std::ssize(bytes)) : Cut(end_);
  return written;
}

void Journal::Cut(int64_t start) {
  std::error_code ignored;
  std::filesystem::resize_file(path_, end_ = start, ignored);
}

}  // namespace spindrift::server
