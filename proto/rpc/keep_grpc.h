#pragma once

#include <grpc/grpc.h>

namespace spindrift::wire {

// gRPC shuts its library down with its last channel or server. If a write has ever had to wait,
// that takes up to ten seconds, for a polling thread to time out. With this hold on it, it never
// does.
inline void KeepGrpcUntilExit() { [[maybe_unused]] static const bool held = (grpc_init(), true); }

}  // namespace spindrift::wire
