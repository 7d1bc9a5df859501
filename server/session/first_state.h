// Where a session starts: its seeds, or the checkpoint that its client uploaded.
#pragma once

#include "server/frame/snapshot.h"
#include "spindrift/v1/storage.pb.h"

namespace spindrift::server {

// Names the liquid's solver in the record's scene, if the client has not. The solver is the default
// one, unless it is inherited from the record's checkpoint.
void PlanSolver(const AssetStore& assets, v1::SessionRecord& record);

// Sets the record's first frame, action and memory. Its scene, options and size must be set
// already.
absl::Status PlanStart(const Take& take, const AssetStore& assets, v1::SessionRecord& record);

// Reads the state from the record's checkpoint. `filter` may be null.
absl::StatusOr<State> ResumedState(const v1::SessionRecord& record, const Take& take,
                                   const AssetStore& assets, const ParticleFilter* filter);

}  // namespace spindrift::server
