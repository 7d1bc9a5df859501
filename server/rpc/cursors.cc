#include "server/rpc/cursors.h"

#include <absl/strings/str_cat.h>

#include "proto/rpc/frame_range.h"

namespace spindrift::server {
namespace {

absl::StatusOr<Pull> NextRecord(wire::RecordReader& file, google::protobuf::MessageLite& message) {
  const absl::StatusOr<bool> more = file.Next(message);
  if (!more.ok()) return wire::Prefixed("the server's frame log is damaged: ", more.status());
  return *more ? Pull::kMessage : Pull::kEnd;
}

struct FramePosition {
  std::shared_ptr<FrameLog> log;
  v1::StreamFramesRequest request;
  int32_t next_frame;
  int32_t last_frame;
  // The rest of the frame whose header went last.
  std::optional<wire::RecordReader> chunks;

  absl::StatusOr<Pull> Next(v1::FramePart& part) {
    if (chunks) {
      ASSIGN_OR_RETURN(const Pull pull, NextRecord(*chunks, part));
      if (pull == Pull::kMessage) return pull;
      chunks.reset();
    }
    if (next_frame > last_frame) return Pull::kEnd;
    ASSIGN_OR_RETURN(const std::optional<v1::FrameHeader> header, log->Header(next_frame));
    if (!header) return Pull::kWait;
    *part.mutable_header() = *header;
    if (!request.headers_only() &&
        (request.particles_for().empty() || wire::InRanges(request.particles_for(), next_frame))) {
      ASSIGN_OR_RETURN(chunks, log->Open(next_frame, log->ParticlesPath(next_frame)));
    } else {
      part.mutable_header()->set_chunks(0);
    }
    ++next_frame;
    return Pull::kMessage;
  }
};

}  // namespace

absl::StatusOr<Cursor<v1::FramePart>> FrameCursor(const Session& session,
                                                  const v1::StreamFramesRequest& request) {
  const int32_t first = session.log()->first_frame();
  const int32_t last = session.last_frame();
  auto position = std::make_shared<FramePosition>(FramePosition{
      session.log(), request, request.has_first_frame() ? request.first_frame() : first,
      request.has_last_frame() ? request.last_frame() : last});
  if (position->next_frame < first || position->last_frame > last) {
    return absl::InvalidArgumentError(
        absl::StrCat("the session's frames are ", first, " to ", last));
  }
  return [position](v1::FramePart& part) { return position->Next(part); };
}

absl::StatusOr<Cursor<v1::CheckpointPart>> CheckpointCursor(
    const Session& session, const v1::StreamCheckpointRequest& request) {
  std::shared_ptr<const Snapshot> latest = session.latest();
  if (!latest) return absl::FailedPreconditionError("the session has no frame yet");
  if (!request.has_frame() || request.frame() == latest->header.frame()) {
    return [latest, number = 0](v1::CheckpointPart& part) mutable -> absl::StatusOr<Pull> {
      return latest->GetCheckpointPart(number++, part) ? Pull::kMessage : Pull::kEnd;
    };
  }
  const FrameLog& log = *session.log();
  const auto header = log.Header(request.frame()).value_or(std::nullopt);
  if (!header || !header->has_checkpoint()) {
    return absl::NotFoundError(absl::StrCat("frame ", request.frame(), " has no checkpoint"));
  }
  ASSIGN_OR_RETURN(wire::RecordReader reader,
                   log.Open(request.frame(), log.CheckpointPath(request.frame())));
  return [file = std::make_shared<wire::RecordReader>(std::move(reader))](
             v1::CheckpointPart& part) { return NextRecord(*file, part); };
}

}  // namespace spindrift::server
