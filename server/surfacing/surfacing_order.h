// From a MeshParticles request to the engine's job.
#pragma once

#include "gpu/surfacing/surfacer.h"
#include "server/session/session.h"

namespace spindrift::server {

struct SurfacingOrder {
  SurfacingJob job;
  // Without values. Each stands for as many of the job's attributes as it takes to hold it.
  std::vector<v1::Column> carried;
};

// The particles come in the order of their ids, so the partitions leave no trace in the surface.
absl::StatusOr<SurfacingOrder> OrderFromFrame(const v1::MeshParticlesRequest& request,
                                              Session& session);

absl::StatusOr<SurfacingOrder> OrderFromParticles(const v1::SurfacingOptions& options,
                                                  const v1::ParticleChunk& particles);

}  // namespace spindrift::server
