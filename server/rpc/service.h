// The calls of service.proto.
#pragma once

#include <memory>

#include "server/rpc/call.h"

namespace grpc {
class Service;
}

namespace spindrift::server {

// `about` has the fields of GetServerInfo that describe the ports.
std::unique_ptr<grpc::Service> MakeService(const Backend& backend, v1::ServerInfo about);

}  // namespace spindrift::server
