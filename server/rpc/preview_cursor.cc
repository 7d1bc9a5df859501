#include "server/rpc/preview_cursor.h"

#include "proto/codec/preview_encoder.h"

namespace spindrift::server {
namespace {

class PreviewPosition {
 public:
  PreviewPosition(std::shared_ptr<Session> session, v1::StreamPreviewRequest request)
      : session_(std::move(session)), log_(*session_->log()), request_(std::move(request)) {}

  absl::StatusOr<Pull> Next(v1::PreviewPart& part) {
    if (job_ && next_part_ > 0 && next_part_ == job_->parts->size()) {
      sent_ = job_->header;
      job_.reset();
      next_part_ = 0;
      if (request_.has_frame() || request_.has_newest_after()) return Pull::kEnd;
    }
    while (next_part_ == 0) {
      if (!job_) {
        ASSIGN_OR_RETURN(const Pull pick, request_.has_frame() ? PickChosen() : PickNewest());
        if (pick != Pull::kMessage) return pick;
      }
      if (!job_->done) {
        RETURN_IF_ERROR(log_.closed());
        return Pull::kWait;
      }
      if (log_.IsCurrent(job_->header)) break;
      job_.reset();
    }
    if (absl::IsDataLoss(job_->parts.status())) return session_->Repair(job_->header);
    RETURN_IF_ERROR(job_->parts.status());
    part = (*job_->parts)[next_part_++];
    return Pull::kMessage;
  }

 private:
  absl::StatusOr<Pull> PickChosen() {
    ASSIGN_OR_RETURN(const auto header, log_.Header(request_.frame()));
    return header ? Request(*header, session_->latest()) : Pull::kWait;
  }

  absl::StatusOr<Pull> PickNewest() {
    // Prefer the snapshot in memory, because the frame's file may be released at any moment.
    const std::shared_ptr<const Snapshot> latest = session_->latest();
    const std::optional<v1::FrameHeader> header = latest ? latest->header : log_.Newest();
    const bool is_new = header && !(sent_ && IsSame(*sent_, *header)) &&
                        (!request_.has_newest_after() || header->frame() > request_.newest_after());
    if (is_new) return Request(*header, latest);
    if (session_->interactive()) {
      RETURN_IF_ERROR(log_.closed());
      return Pull::kWait;
    }
    if (header && header->frame() == session_->last_frame()) return Pull::kEnd;
    RETURN_IF_ERROR(log_.Header(header ? header->frame() + 1 : log_.first_frame()).status());
    return Pull::kWait;
  }

  Pull Request(const v1::FrameHeader& header, const std::shared_ptr<const Snapshot>& latest) {
    job_ = session_->previews().Request(
        header, request_.options(), latest && IsSame(latest->header, header) ? latest : nullptr);
    return Pull::kMessage;
  }

  static bool IsSame(const v1::FrameHeader& a, const v1::FrameHeader& b) {
    return a.frame() == b.frame() && a.revision() == b.revision();
  }

  const std::shared_ptr<Session> session_;
  const FrameLog& log_;
  const v1::StreamPreviewRequest request_;
  std::shared_ptr<const PreviewWorker::Job> job_;
  size_t next_part_ = 0;
  std::optional<v1::FrameHeader> sent_;
};

}  // namespace

absl::StatusOr<Cursor<v1::PreviewPart>> PreviewCursor(const std::shared_ptr<Session>& session,
                                                      const v1::StreamPreviewRequest& request) {
  if (request.has_frame()) RETURN_IF_ERROR(session->CheckRange(request.frame(), request.frame()));
  v1::StreamPreviewRequest resolved = request;
  ASSIGN_OR_RETURN(*resolved.mutable_options(), wire::ResolvePreviewOptions(request.options()));
  return [position = std::make_shared<PreviewPosition>(session, std::move(resolved))](
             v1::PreviewPart& part) { return position->Next(part); };
}

}  // namespace spindrift::server
