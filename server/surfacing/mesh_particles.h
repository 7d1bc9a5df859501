// The MeshParticles call. It gets memory and time slices from the scheduler, as a session does.
#pragma once

#include "server/session/session.h"

namespace spindrift::server {

struct MeshCall {
  const ServerResources& resources;
  std::string owner;
  // The session that the request names, or null.
  Session* session;
  absl::FunctionRef<absl::Status(const v1::MeshPart&)> send;
};

absl::Status MeshParticles(const v1::MeshParticlesRequest& request, const MeshCall& call);

}  // namespace spindrift::server
