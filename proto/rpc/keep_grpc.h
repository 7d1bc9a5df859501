#pragma once

#include <grpc/grpc.h>

namespace spindrift::wire {

// gRPC shuts its library down when its last channel or server is destroyed. If a write has ever
// blocked, that takes up to ten seconds, while a polling thread times out. This extra reference
// keeps the library from ever shutting down.
inline void KeepGrpcUntilExit() { [[maybe_unused]] static const bool held = (grpc_init(), true); }

}  // namespace spindrift::wire
