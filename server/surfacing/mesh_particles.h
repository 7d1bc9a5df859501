// The MeshParticles call. It takes its memory and its turns on a device as a session does.
#pragma once

#include "server/session/session.h"

namespace spindrift::server {

struct MeshCall {
  const Facilities& facilities;
  std::string owner;
  // The one that the request names, if any.
  Session* session;
  absl::FunctionRef<absl::Status(const v1::MeshPart&)> send;
};

absl::Status MeshParticles(const v1::MeshParticlesRequest& request, const MeshCall& call);

}  // namespace spindrift::server
