// Where a session starts: its seeds, or the checkpoint that its client uploaded.
#pragma once

#include "server/session/snapshot.h"
#include "spindrift/v1/storage.pb.h"

namespace spindrift::server {

// Sets the record's first frame, action and memory. Its scene, options and size are there.
absl::Status PlanStart(const Take& take, const AssetStore& assets, v1::SessionRecord& record);

// For a record that has a checkpoint. `sift` may be null.
absl::StatusOr<State> ResumedState(const v1::SessionRecord& record, const Take& take,
                                   const AssetStore& assets, const Sift* sift);

}  // namespace spindrift::server
