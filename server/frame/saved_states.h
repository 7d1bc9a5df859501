// The states from which a session can resume. These are the checkpoints in its log, and the newest
// state, which is a checkpoint that is saved periodically and when the session is parked.
#pragma once

#include <vector>

#include "server/frame/snapshot.h"
#include "server/storage/frame_log.h"

namespace spindrift::server {

struct SavedState {
  int32_t frame;
  std::filesystem::path path;
};

// Replaces the newest state.
absl::Status SaveNewestState(const Snapshot& snapshot, FrameLog& log);

// Returns the newest few states of this scene up to `frame`, newest first. Only their headers have
// been checked.
std::vector<SavedState> FindSavedStates(const FrameLog& log, const v1::Scene& scene, int32_t frame);

// `filter` may be null.
absl::StatusOr<State> ReadState(const SavedState& saved, const Take& take,
                                const ParticleFilter* filter);

using PutCheckpointPart = absl::FunctionRef<absl::Status(const v1::CheckpointPart&)>;
absl::Status SendCheckpoint(const SavedState& saved, PutCheckpointPart put);

}  // namespace spindrift::server
