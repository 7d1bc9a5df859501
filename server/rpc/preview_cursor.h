#pragma once

#include "server/rpc/cursors.h"

namespace spindrift::server {

// It picks a frame only once the one before has gone out, so a slow reader skips frames and queues
// none. It never encodes on its caller's thread.
absl::StatusOr<Cursor<v1::PreviewPart>> PreviewCursor(const std::shared_ptr<Session>& session,
                                                      const v1::StreamPreviewRequest& request);

}  // namespace spindrift::server
