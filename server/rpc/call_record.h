#pragma once

#include <grpcpp/server_context.h>

#include "gpu/device/stopwatch.h"
#include "proto/rpc/protocol.h"
#include "proto/scene/scene_error.h"
#include "server/metrics/metrics.h"

namespace spindrift::server {

// Times one call, and turns its outcome into gRPC's terms.
class CallRecord {
 public:
  CallRecord(Metrics& metrics, const char* method, grpc::ServerContextBase& context)
      : metrics_(metrics), method_(method), context_(context) {}

  grpc::Status End(const absl::Status& status) const {
    metrics_.CountRpc(method_, status.code(), stopwatch_.Seconds());
    if (const std::string path = wire::ScenePathOf(status); !path.empty()) {
      context_.AddTrailingMetadata(wire::kScenePathMetadata, path);
    }
    // The message travels in metadata, of which a client accepts 8 KiB once it is escaped.
    return {static_cast<grpc::StatusCode>(status.code()),
            std::string(status.message().substr(0, 2000))};
  }

 private:
  Metrics& metrics_;
  const char* method_;
  grpc::ServerContextBase& context_;
  Stopwatch stopwatch_;
};

}  // namespace spindrift::server
