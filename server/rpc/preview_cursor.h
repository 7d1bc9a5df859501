#pragma once

#include "server/rpc/cursors.h"

namespace spindrift::server {

// The cursor picks a frame only once the previous one has been sent, so a slow reader skips frames
// and none is queued. It never encodes on the caller's thread.
absl::StatusOr<Cursor<v1::PreviewPart>> PreviewCursor(const std::shared_ptr<Session>& session,
                                                      const v1::StreamPreviewRequest& request);

}  // namespace spindrift::server
