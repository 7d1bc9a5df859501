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
  int32_t first_frame, last_frame;
  int32_t next_frame = first_frame;
  // Of the frame whose header went last, and the rest of that frame.
  std::optional<int64_t> revision;
  std::optional<wire::RecordReader> chunks;
  // How many of those are to be sent.
  int32_t chunks_left = 0;

  absl::StatusOr<Pull> Next(v1::FramePart& part) {
    while (chunks && chunks_left > 0) {
      ASSIGN_OR_RETURN(const Pull pull, NextRecord(*chunks, part));
      if (pull != Pull::kMessage) break;
      if (part.has_chunk() ? request.headers_only()
                           : part.has_contacts() && !request.with_contacts())
        continue;
      --chunks_left;
      return pull;
    }
    // An edit may come between any two looks at the log; then this looks again.
    while (true) {
      chunks.reset();
      if (GoBackForEdits() && request.follow_edits()) {
        part.Clear();
        part.mutable_header()->set_frame(next_frame);
        part.mutable_header()->set_withdrawn(true);
        return Pull::kMessage;
      }
      absl::StatusOr<std::optional<v1::FrameHeader>> header = std::nullopt;
      if (next_frame <= last_frame) header = log->Header(next_frame);
      if (!header.ok() || !*header) {
        if (!request.follow_edits() && next_frame > last_frame) return Pull::kEnd;
        RETURN_IF_ERROR(request.follow_edits() ? log->closed() : header.status());
        return Pull::kWait;
      }
      const absl::Status started = StartFrame(**header, part);
      if (FirstOutdated() < next_frame || !log->Stands(**header)) continue;
      RETURN_IF_ERROR(started);
      revision = (*header)->revision();
      ++next_frame;
      return Pull::kMessage;
    }
  }

  int32_t FirstOutdated() const {
    return revision ? std::max(log->FirstAfter(*revision), first_frame) : INT32_MAX;
  }

  bool GoBackForEdits() {
    const int32_t outdated = FirstOutdated();
    if (outdated >= next_frame) return false;
    next_frame = outdated;
    return true;
  }

  absl::Status StartFrame(const v1::FrameHeader& header, v1::FramePart& part) {
    v1::FrameHeader& sent = *part.mutable_header() = header;
    const bool is_wanted =
        request.particles_for().empty() || wire::InRanges(request.particles_for(), header.frame());
    if (!is_wanted || request.headers_only()) sent.set_chunks(0);
    if (!is_wanted || !request.with_contacts()) sent.set_contact_chunks(0);
    if (!is_wanted || !request.with_surfaces()) sent.set_surface_chunks(0);
    chunks_left = sent.chunks() + sent.contact_chunks() + sent.surface_chunks();
    if (!is_wanted || (request.headers_only() && chunks_left == 0)) return absl::OkStatus();
    ASSIGN_OR_RETURN(chunks, log->Open(header, log->ParticlesPath(header.frame())));
    return absl::OkStatus();
  }
};

}  // namespace

absl::Status CheckRange(const Session& session, int32_t first_frame, int32_t last_frame) {
  const int32_t first = session.log()->first_frame();
  if (first_frame >= first && last_frame <= session.last_frame()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("the session's frames are ", first, " to ", session.last_frame()));
}

absl::StatusOr<Cursor<v1::FramePart>> FrameCursor(const std::shared_ptr<Session>& session,
                                                  const v1::StreamFramesRequest& request) {
  auto position = std::make_shared<FramePosition>(FramePosition{
      session->log(), request,
      request.has_first_frame() ? request.first_frame() : session->log()->first_frame(),
      request.has_last_frame() ? request.last_frame() : session->last_frame()});
  RETURN_IF_ERROR(CheckRange(*session, position->first_frame, position->last_frame));
  return [position](v1::FramePart& part) { return position->Next(part); };
}

absl::StatusOr<Cursor<v1::CheckpointPart>> CheckpointCursor(
    const std::shared_ptr<Session>& session, const v1::StreamCheckpointRequest& request) {
  std::shared_ptr<const Snapshot> latest = session->latest();
  if (latest && (!request.has_frame() || request.frame() == latest->header.frame())) {
    return [latest, number = 0](v1::CheckpointPart& part) mutable -> absl::StatusOr<Pull> {
      return latest->GetCheckpointPart(number++, part) ? Pull::kMessage : Pull::kEnd;
    };
  }
  const FrameLog& log = *session->log();
  const std::optional<v1::FrameHeader> newest = log.Newest();
  if (!newest) return absl::FailedPreconditionError("the session has no frame yet");
  const int32_t frame = request.has_frame() ? request.frame() : newest->frame();
  const auto header = log.Header(frame).value_or(std::nullopt);
  if (!header || !header->has_checkpoint()) {
    return absl::NotFoundError(absl::StrCat("frame ", frame, " has no checkpoint"));
  }
  ASSIGN_OR_RETURN(wire::RecordReader reader, log.Open(*header, log.CheckpointPath(frame)));
  return [file = std::make_shared<wire::RecordReader>(std::move(reader))](
             v1::CheckpointPart& part) { return NextRecord(*file, part); };
}

}  // namespace spindrift::server
