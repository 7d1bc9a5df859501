// Produces a capture, from which a failed frame can be replayed. See capture.proto.
#pragma once

#include "server/session/session.h"
#include "spindrift/v1/capture.pb.h"

namespace spindrift::server {

absl::Status SendCapture(Session& session, const AssetStore& assets,
                         absl::FunctionRef<absl::Status(const v1::CapturePart&)> put);

// Writes the capture into the session's folder.
absl::Status WriteCapture(Session& session, const AssetStore& assets);

}  // namespace spindrift::server
