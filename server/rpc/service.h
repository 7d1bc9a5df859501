#pragma once

#include <memory>

#include "server/session/session_table.h"

namespace grpc {
class Service;
}

namespace spindrift::server {

// The spindrift.v1.Spindrift service. The first four must outlive it.
std::unique_ptr<grpc::Service> MakeService(const DeviceRoster& devices, AssetStore& assets,
                                           SessionTable& sessions, Metrics& metrics,
                                           std::string http_address);

}  // namespace spindrift::server
