// Cursors, each of which is one stream's position in a session's frames.
#pragma once

#include <functional>
#include <memory>

#include "server/session/session.h"

namespace spindrift::server {

enum class Pull { kMessage, kWait, kEnd };

// Fills in the stream's next message, if there is one yet. One thread at a time calls it.
template <class Message>
using Cursor = std::function<absl::StatusOr<Pull>(Message&)>;

// After kWait, pull again once the session's log has changed.
absl::StatusOr<Cursor<v1::FramePart>> FrameCursor(const std::shared_ptr<Session>& session,
                                                  const v1::StreamFramesRequest& request);

// The session is held for as long as the cursor lives.
absl::StatusOr<Cursor<v1::Session>> HoldCursor(const std::shared_ptr<Session>& session,
                                               const v1::SessionRequest& request);

}  // namespace spindrift::server
