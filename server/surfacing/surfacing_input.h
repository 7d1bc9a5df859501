// Converts a MeshParticles request to the engine's surfacing job.
#pragma once

#include "gpu/surfacing/surfacer.h"
#include "server/session/session.h"

namespace spindrift::server {

struct SurfacingInput {
  SurfacingJob job;
  // The columns to carry to the surface, without their values. Each corresponds to one of the job's
  // attributes for every three of its components.
  std::vector<v1::Column> carried;
};

// The particles are sorted by id, so that the surface does not depend on the partitioning.
absl::StatusOr<SurfacingInput> InputFromFrame(const v1::MeshParticlesRequest& request,
                                              Session& session);

absl::StatusOr<SurfacingInput> InputFromParticles(const v1::SurfacingOptions& options,
                                                  const v1::ParticleChunk& particles);

}  // namespace spindrift::server
