#include "server/rpc/cursors.h"

#include <absl/strings/str_cat.h>

#include "proto/rpc/frame_range.h"

namespace spindrift::server {
namespace {

struct FramePosition {
  std::shared_ptr<Session> session;
  std::shared_ptr<FrameLog> log;
  v1::StreamFramesRequest request;
  int32_t first_frame, last_frame;
  int32_t next_frame = first_frame;
  // The revision, header and remaining chunks of the frame whose header was sent last.
  std::optional<int64_t> revision;
  v1::FrameHeader opened;
  std::optional<wire::RecordReader> chunks;
  // How many of those chunks are still to be sent.
  int32_t chunks_left = 0;

  absl::StatusOr<Pull> Next(v1::FramePart& part) {
    while (chunks && chunks_left > 0) {
      if (!chunks->Next(part).value_or(false)) return session->Repair(opened);
      if (part.has_chunk() ? request.headers_only()
                           : part.has_contacts() && !request.with_contacts())
        continue;
      --chunks_left;
      return Pull::kMessage;
    }
    // An edit may arrive between any two reads of the log, in which case the loop starts over.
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
      if (FirstOutdated() < next_frame || !log->IsCurrent(**header)) continue;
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
    opened = header;
    absl::StatusOr<wire::RecordReader> file = log->Open(header);
    if (absl::IsDataLoss(file.status())) return session->Repair(opened);
    ASSIGN_OR_RETURN(chunks, std::move(file));
    return absl::OkStatus();
  }
};

}  // namespace

absl::StatusOr<Cursor<v1::FramePart>> FrameCursor(const std::shared_ptr<Session>& session,
                                                  const v1::StreamFramesRequest& request) {
  auto position = std::make_shared<FramePosition>(FramePosition{
      session, session->log(), request,
      request.has_first_frame() ? request.first_frame() : session->log()->first_frame(),
      request.has_last_frame() ? request.last_frame() : session->last_frame()});
  RETURN_IF_ERROR(session->CheckRange(position->first_frame, position->last_frame));
  if (request.has_after()) {
    RETURN_IF_ERROR(session->CheckRange(request.after().frame(), request.after().frame()));
    position->next_frame = std::max(request.after().frame() + 1, position->first_frame);
    position->revision = request.after().revision();
  }
  return [position](v1::FramePart& part) { return position->Next(part); };
}

absl::StatusOr<Cursor<v1::Session>> HoldCursor(const std::shared_ptr<Session>& session,
                                               const v1::SessionRequest& /*request*/) {
  ASSIGN_OR_RETURN(std::shared_ptr<void> hold, session->Hold());
  return [session, hold, has_sent = false](v1::Session& message) mutable -> absl::StatusOr<Pull> {
    const absl::Status closed = session->log()->closed();
    if (absl::IsNotFound(closed)) return Pull::kEnd;
    RETURN_IF_ERROR(closed);
    if (std::exchange(has_sent, true)) return Pull::kWait;
    message = session->Describe(/*with_kernels=*/false);
    return Pull::kMessage;
  };
}

}  // namespace spindrift::server
