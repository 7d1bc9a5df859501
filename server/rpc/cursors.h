// Where one stream stands in a session's frames.
#pragma once

#include <functional>
#include <memory>

#include "server/session/session.h"

namespace spindrift::server {

enum class Pull { kMessage, kWait, kEnd };

// Fills in the stream's next message, if there is one yet. One thread at a time calls it.
template <class Message>
using Cursor = std::function<absl::StatusOr<Pull>(Message&)>;

absl::Status CheckRange(const Session& session, int32_t first_frame, int32_t last_frame);

// Has a damaged frame computed again, and returns the error that tells a client to come back for
// it.
absl::Status RepairFrame(Session& session, const v1::FrameHeader& header);

// After kWait, there is more once the session's log has changed.
absl::StatusOr<Cursor<v1::FramePart>> FrameCursor(const std::shared_ptr<Session>& session,
                                                  const v1::StreamFramesRequest& request);

// Holds the session for as long as it lives.
absl::StatusOr<Cursor<v1::Session>> HoldCursor(const std::shared_ptr<Session>& session,
                                               const v1::SessionRequest& request);

}  // namespace spindrift::server
