#include "proto/files/checkpoint_file.h"

#include <absl/strings/str_cat.h>

#include "proto/scene/solver_choice.h"

namespace spindrift::wire {

absl::StatusOr<CheckpointReader> CheckpointReader::Open(std::vector<std::filesystem::path> pieces) {
  ASSIGN_OR_RETURN(RecordReader records, RecordReader::Open(std::move(pieces)));
  return Open(std::move(records));
}

absl::StatusOr<CheckpointReader> CheckpointReader::Open(RecordReader records) {
  v1::CheckpointPart part;
  RETURN_IF_ERROR(records.Next(part).status());
  if (!part.has_header()) return absl::DataLossError("it has no header");
  if (part.header().version() > kCheckpointVersion) {
    return absl::UnimplementedError(absl::StrCat(
        "it is in format version ", part.header().version(), ", from release ",
        part.header().release(), "; this release reads up to version ", kCheckpointVersion));
  }
  MigrateSolver(part.header().version(), *part.mutable_header()->mutable_scene());
  return CheckpointReader(std::move(records), part.header());
}

absl::Status CheckpointReader::ReadShards(
    absl::FunctionRef<absl::Status(const v1::ParticleChunk&)> use) {
  v1::CheckpointPart part;
  int64_t shards = 0;
  int64_t particles = 0;
  while (true) {
    ASSIGN_OR_RETURN(const bool more, records_.Next(part));
    if (!more) break;
    ++shards;
    particles += part.shard().particles();
    if (part.shard().particles() < 0 || particles > header_.particles()) {
      return absl::DataLossError("its shards do not match its header");
    }
    RETURN_IF_ERROR(use(part.shard()));
  }
  if (shards != header_.shards() || particles != header_.particles()) {
    return absl::DataLossError(
        absl::StrCat("it ends after ", shards, " of its ", header_.shards(), " shards"));
  }
  return absl::OkStatus();
}

}  // namespace spindrift::wire
